// The page of `compile`. `tests/cli/pages.rs` makes it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { assertNoSidewaysScroll, close, onPage } from "./browser.mjs";

const [{ before, after }] = JSON.parse(readFileSync("gains.json", "utf8")).functions[1].loops;
const names = (page) => page.locator("#functions td:first-child").allTextContents();

await onPage("gains.html", "a loop has its place, and its figures before and after", async (page) => {
  const cells = await page.locator("#loops td").allTextContents();
  assert.deepEqual(cells.slice(0, 3), ["<b>", "f.ll, %turn", "1"]);
  assert.ok(cells[3].startsWith(`${before.instructions} → ${after.instructions} −`), cells[3]);
  assert.ok(cells[4].startsWith(`${before.cycles} → ${after.cycles} −`), cells[4]);
  assert.equal(await page.locator("b").count(), 0);
  await assertNoSidewaysScroll(page);
});

await onPage("gains.html", "it filters, and shows what is unchanged on request", async (page) => {
  assert.deepEqual(await names(page), ["<b>"]);
  await page.check("#unchanged");
  assert.deepEqual(await names(page), ["<b>", "plain"]);
  await page.fill("#filter", "PLAIN");
  assert.deepEqual(await names(page), ["plain"]);
});

await close();
