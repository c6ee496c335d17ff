// Clicks through the pages in the folder that the first argument names, and leaves screenshots there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const folder = process.argv[2];
const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1300, height: 800 } });
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("request", (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()));
const open = (name) => page.goto(pathToFileURL(join(folder, name)).href);
const count = (selector) => page.locator(selector).count();

await open("egraph.html");
assert.equal(await page.textContent("#title"), "</script><b> on gfx950");
assert.equal(await count("b, i"), 0);
const chosen = await count(".card");
await page.locator(".card").first().click();
assert.match(await page.textContent("#details"), /uniform.*chosen/s);
assert.ok((await count(".card")) > chosen, "a click unfolds a class");
await page.screenshot({ path: join(folder, "egraph.png") });
await page.check("#everything");
const last = [await page.textContent("#round"), await count("#view text")];
for (let round = 0; round < 40; round++) await page.click("#previous");
assert.match(await page.textContent("#round"), /^round 0 /);
assert.ok((await count("#view text")) < last[1], "the graph was smaller at first");
await page.fill("#search", "lshr");
assert.ok((await count(".hit")) > 0);
const view = await page.getAttribute("#view", "transform");
await page.mouse.move(300, 300);
await page.mouse.wheel(0, 200);
await page.waitForFunction((before) => globalThis.document.getElementById("view").getAttribute("transform") !== before, view);

await open("report.html");
const names = () => page.locator("#functions td:first-child").allTextContents();
await page.locator("th").first().click();
assert.deepEqual(await names(), ["</script><b>", "partly_defined", "wide_mask"]);
await page.locator("th").first().click();
assert.equal((await names())[0], "wide_mask");
assert.equal(await count("b, i"), 0);
await page.screenshot({ path: join(folder, "report.png") });

await browser.close();
assert.deepEqual(faults, []);
