// The page of a batch. `tests/cli/pages.rs` makes it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { assertNoSidewaysScroll, assertWithin, close, onPage, tabTo } from "./browser.mjs";

const report = JSON.parse(readFileSync("report.json", "utf8"));
const names = (page) => page.locator(".function .name").allTextContents();

await onPage("report.html", "it gives the reasons, the unread files and the target", async (page) => {
  assert.equal(await page.innerText("#target"), "for gfx950");
  assert.match(await page.innerText("#unread"), /1 file could not be read/);
  assert.ok((await page.innerText("#unread")).includes(report.files["in/garbled.ll"].error));
  for (const word of ["listed", "tested"]) {
    const { notes } = report.functions.find((each) => each.status === word || each.verdict === word);
    assert.equal(await page.locator(`.function.${word} .reason`).first().innerText(), notes.join("\n"));
  }
});

await onPage("report.html", "it filters, and shows how it is sorted", async (page) => {
  await page.fill("#filter", "LISTED v_bcnt");
  assert.deepEqual(await names(page), ["blocks"]);
  assert.equal(await page.innerText("#count"), "1 of 63 functions");
  await page.fill("#filter", "");
  const heading = page.locator("th", { hasText: "instructions" });
  for (const arrow of ["▲", "▼"]) {
    await heading.click();
    assert.ok((await heading.locator("button").evaluate((button) => globalThis.getComputedStyle(button, "::after").content)).includes(arrow));
  }
  assert.match((await names(page))[0], /^_ZN/);
  assert.equal(await page.locator("[aria-sort]").count(), 1);
});

await onPage("report.html", "the headings stay, and code has the page's width", async (page) => {
  await page.locator(".toggle").last().click();
  await page.locator(".listing").scrollIntoViewIfNeeded();
  assert.ok((await page.locator("#totals").boundingBox()).y < -500);
  await assertWithin(page.locator("th").first());
  await assertWithin(page.locator("#filter"));
  assert.ok((await page.locator(".listing").boundingBox()).width > 1100);
  assert.equal(await page.innerText(".listing"), report.functions.at(-1).sequence.join("\n"));
});

await onPage("report.html", "a long name pushes nothing off the page, and names stay text", async (page) => {
  await page.check("#all-code");
  assert.ok((await names(page)).some((name) => name.length > 200));
  await assertNoSidewaysScroll(page);
  assert.ok((await names(page)).includes("</script><b>"));
  assert.equal(await page.locator("b, i").count(), 0);
});

await onPage("report.html", "it works by keyboard", async (page) => {
  await page.keyboard.type("/f5");
  await tabTo(page, "th button");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  assert.deepEqual((await names(page)).slice(0, 2), ["f59", "f58"]);
  await tabTo(page, ".toggle");
  await page.keyboard.press("Space");
  assert.match(await page.innerText(".listing"), /^v_xor_b32/);
});

await close();
