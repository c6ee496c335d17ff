// One Chromium for a file of tests. The pages are in the working directory.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
const [WIDTH, HEIGHT] = [1280, 720];

/** Runs a test on a fresh page, which may neither log an error nor fetch anything. */
export function onPage(file, title, body) {
  return test(title, async () => {
    const page = await browser.newPage({ viewport: { width: WIDTH, height: HEIGHT } });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    await body(page);
    await page.close();
    assert.deepEqual(faults, []);
  });
}

export const close = () => browser.close();

/** Asserts that all of an element lies within another, or within the window. */
export async function assertWithin(inner, outer) {
  const [box, frame] = [await inner.boundingBox(), (await outer?.boundingBox()) ?? { x: 0, y: 0, width: WIDTH, height: HEIGHT }];
  const fits = (start, size) => box[start] >= frame[start] - 1 && box[start] + box[size] <= frame[start] + frame[size] + 1;
  assert.ok(fits("x", "width") && fits("y", "height"), `${inner} is at ${JSON.stringify(box)}, outside ${JSON.stringify(frame)}`);
}

export async function assertNoSidewaysScroll(page) {
  assert.ok((await page.locator("html").evaluate((root) => root.scrollWidth)) <= WIDTH);
}

/** Presses Tab until the focus is on something that the selector matches. */
export async function tabTo(page, selector) {
  for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
    assert.ok(presses < 40, `Tab does not reach ${selector}`);
    await page.keyboard.press("Tab");
  }
}
