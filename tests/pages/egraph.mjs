// The e-graph viewer. `tests/cli/pages.rs` makes the pages.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { assertNoSidewaysScroll, assertWithin, close, onPage, tabTo } from "./browser.mjs";

const scale = (page) => page.locator("#view").evaluate((view) => view.getScreenCTM().a);
const place = (page) => page.getAttribute("#view", "transform");
const assertOnCanvas = (page, selector) => assertWithin(page.locator(selector).first(), page.locator("#canvas"));

await onPage("large.html", "a large graph opens readable, and can be fitted", async (page) => {
  assert.ok((await page.locator(".card text").first().boundingBox()).height >= 12);
  await assertOnCanvas(page, ".card");
  await page.check("#everything");
  assert.ok((await scale(page)) >= 1);
  await page.click("#fit");
  assert.ok((await scale(page)) < 0.5);
  await assertOnCanvas(page, "#view");
});

await onPage("large.html", "the zoom survives a step and a search", async (page) => {
  const opening = await place(page);
  await page.mouse.move(300, 300);
  await page.mouse.wheel(0, -200);
  await page.waitForSelector(`#view:not([transform="${opening}"])`);
  const [zoomed, round] = [await scale(page), await page.textContent("#round")];
  await page.click("#previous");
  assert.notEqual(await page.textContent("#round"), round);
  await page.fill("#search", "v_perm");
  assert.equal(await scale(page), zoomed);
});

await onPage("large.html", "search finds what the JSON holds, and shows each hit", async (page) => {
  const nodes = Object.values(JSON.parse(readFileSync("large.json", "utf8")).nodes);
  const held = nodes.filter((node) => node.op.includes("v_perm_b32")).length;
  assert.ok(held > 100);
  await page.fill("#search", "V_Perm_B32");
  for (const [key, number] of [["Shift+Enter", held], ["Shift+Enter", held - 1], ["Enter", held], ["Enter", 1], ["Enter", 2]]) {
    await page.keyboard.press(key);
    assert.equal(await page.textContent("#found"), `${number} of ${held} found`);
    assert.match(await page.textContent(".row.current"), /^v_perm_b32 /);
    await assertOnCanvas(page, ".row.current");
    await assertWithin(page.locator("#details .current"));
  }
  await page.fill("#search", "no such thing");
  assert.equal(await page.textContent("#found"), "0 found");
});

await onPage("small.html", "what is left out is counted", async (page) => {
  const [, cards, rows, all] = (await page.textContent("#shown")).match(/Showing (\d+) of \d+ classes, and (\d+) of (\d+)/).map(Number);
  assert.deepEqual([cards, rows], [await page.locator(".card").count(), await page.locator(".row").count()]);
  assert.ok(rows < all);
  const hidden = parseInt(await page.locator(".heading .figures").first().textContent());
  await page.locator(".card").first().click();
  assert.equal(await page.locator("#details td.code").count(), hidden + 1);
});

await onPage("small.html", "costs include operands, and the runner-up has its margin", async (page) => {
  await page.locator(".card").first().click();
  const rows = await page.locator(".nodes").first().locator("tr:has(td)").allInnerTexts();
  const [winner, second] = rows.map((row) => row.split("\t"));
  assert.match(winner[0], /^v_lshl_add_u32 /);
  assert.deepEqual(winner.slice(1), ["104", "104"]);
  assert.match(second[0], /^v_add_u32/);
  assert.deepEqual(second.slice(1), ["100", "200"]);
  assert.match(await page.textContent(".margin"), /v_add_u32.* costs 96 more\.$/);
  assert.match(await page.textContent(".selected"), /runner-up \+96 · 200/);
});

await onPage("regions.html", "the reader is told of the regions, and can switch", async (page) => {
  assert.match(await page.innerText("#regions"), /one of 3 regions/);
  assert.match(await page.textContent("#view"), /%next: i32, output/);
  await page.selectOption("#region", "2");
  assert.match(await page.textContent("#panel"), /Not solved.*no instruction computes/s);
  await page.fill("#search", "v_bcnt");
  assert.equal(await page.inputValue("#region"), "1");
  assert.match(await page.textContent("#view"), /%ones: i32, output/);
});

await onPage("one-region.html", "regions that the page lacks are counted", async (page) => {
  assert.equal(await page.inputValue("#region"), "1");
  assert.equal(await page.locator("#region option:disabled").count(), 2);
  assert.match(await page.textContent("#shown"), /lacks 2 regions/);
});

await onPage("large.html", "a click shows its details, and a drag is no click", async (page) => {
  const { x, y } = await page.locator(".card").first().boundingBox();
  await page.mouse.move(x + 10, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 60, y + 540, { steps: 5 });
  await page.mouse.up();
  assert.equal(await page.locator(".selected").count(), 0);
  assert.equal(Math.round((await page.locator(".card").first().boundingBox()).y - y), 530);

  await page.locator("#panel").evaluate((panel) => (panel.scrollTop = panel.scrollHeight));
  await page.mouse.click(x + 60, y + 540);
  assert.ok((await page.locator(".selected .row").count()) > 3);
  await assertOnCanvas(page, ".selected");
  const boxes = await page.locator(".frame").evaluateAll((frames) => frames.map((frame) => frame.getBoundingClientRect()));
  const { width } = await page.locator("#canvas").boundingBox();
  assert.ok(boxes.every(({ left, right }) => left >= 0 && right <= width), "no card is pushed off sideways");
  await assertWithin(page.locator("#details h2"), page.locator("#panel"));
});

await onPage("large.html", "the panel has the picture's names", async (page) => {
  const rows = await page.locator(".row.chosen text:not(.figures)").allTextContents();
  assert.ok(rows.length > 8);
  assert.deepEqual(new Set((await page.textContent("#result")).split("\n")), new Set(rows.map((row) => row.trim())));
});

await onPage("regions.html", "a long name pushes nothing off the page", async (page) => {
  assert.ok((await page.textContent("#title")).length > 200);
  await assertNoSidewaysScroll(page);
  for (const id of ["target", "region", "next", "fit", "search", "next-hit", "panel", "shown"]) await assertWithin(page.locator(`#${id}`));
});

await onPage("small.html", "it works by keyboard, and names stay text", async (page) => {
  assert.equal(await page.textContent("#title"), "</script><b>");
  await tabTo(page, ".card");
  await page.keyboard.press("Enter");
  assert.match(await page.textContent("#details h2"), /%sum: i32, output/);
  assert.equal(await page.locator(".selected:focus").count(), 1);
  for (const key of ["ArrowDown", "+", "f"]) {
    const before = await place(page);
    await page.keyboard.press(key);
    assert.notEqual(await place(page), before, key);
  }
  for (let round = 0; round < 20; round++) await page.keyboard.press("[");
  assert.match(await page.textContent("#round"), /^round 0 /);
  await page.keyboard.type("/<i>");
  assert.match(await page.textContent("#found"), /^1 of /);
  assert.equal(await page.locator("b, i").count(), 0);
});

await close();
