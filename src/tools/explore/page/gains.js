/* global byId, html, counted, pageData */

/**
 * @typedef {{instructions: number, cycles: number, pipe: string}} LoopCost
 * @typedef {{source?: {file: string, line: number}, block?: string, depth: number, before: LoopCost | null, after: LoopCost | null}} Loop
 * @typedef {{instructions: number, weighted: number, occupancy?: number}} Metrics
 * @typedef {{file: string, name: string, verdict?: string, fallback?: string, llc_differs?: string, before: Metrics, after: Metrics, loops?: Loop[]}} Compiled
 *
 * Two figures, of llc's code and of ours, or a text.
 * @typedef {[number | undefined, number | undefined] | string} Cell
 * @typedef {{cells: Cell[], gain: number, isChanged: boolean}} Row
 */

const { functions } = /** @type {{functions: Compiled[]}} */ (pageData());
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const unchanged = /** @type {HTMLInputElement} */ (byId("unchanged"));
/** A browser is slow to lay out many more. */
const MAX_ROWS = 500;
const LOOP_WEIGHT = 8;
const PATH_COLUMN = 1;

/** @type {Row[]} */
const loopRows = functions.flatMap(({ name, file, loops = [] }) =>
  loops.map(({ source, block, depth, before, after }) => ({
    cells: [
      name,
      source ? `${source.file}:${source.line}` : block ? `${file}, %${block}` : file,
      String(depth),
      /** @type {Cell} */ ([before?.instructions, after?.instructions]),
      /** @type {Cell} */ ([before?.cycles, after?.cycles]),
      (after ?? before)?.pipe ?? "",
    ],
    gain: before && after ? (before.instructions - after.instructions) * LOOP_WEIGHT ** depth : 0,
    isChanged: before?.instructions !== after?.instructions || before?.cycles !== after?.cycles,
  })),
);

/** @type {Row[]} */
const functionRows = functions.map(({ name, file, verdict, fallback, llc_differs, before, after }) => ({
  cells: [
    name,
    file,
    [before.instructions, after.instructions],
    [before.weighted, after.weighted],
    before.occupancy === undefined ? "" : [before.occupancy, after.occupancy],
    llc_differs ? `differs from the IR: ${llc_differs}` : (verdict ?? (fallback ? `llc's code: ${fallback}` : "llc's code")),
  ],
  gain: before.weighted - after.weighted,
  isChanged: Boolean(verdict ?? fallback ?? llc_differs),
}));

/**
 * @param {Cell} cell
 * @param {number} column
 */
function cellOf(cell, column) {
  if (typeof cell === "string") {
    return Object.assign(html("td", column === PATH_COLUMN ? "path" : "", html("div", "", cell)), { title: cell });
  }
  const [before, after] = cell;
  if (before === after) {
    return html("td", "", String(before));
  }
  const percent = before && after !== undefined ? (100 * (after - before)) / before : 0;
  const change = percent ? ` ${percent > 0 ? "+" : "−"}${Math.abs(percent).toFixed(1)}%` : "";
  return html("td", "", `${before ?? "none"} → ${after ?? "none"}`, html("span", percent > 0 ? "loss" : "gain", change));
}

/**
 * @param {string} id
 * @param {string[]} titles
 * @param {Row[]} rows
 */
function showTable(id, titles, rows) {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kept = rows.filter(({ cells, isChanged }) => {
    const text = cells.slice(0, 2).join("\n").toLowerCase();
    return (isChanged || unchanged.checked) && words.every((word) => text.includes(word));
  });
  const shown = kept.sort((a, b) => b.gain - a.gain).slice(0, MAX_ROWS);
  byId(id).replaceChildren(
    html("caption", "hint", `${shown.length} of ${counted(rows.length, id.slice(0, -1))}`),
    html("thead", "", html("tr", "", ...titles.map((title) => html("th", "", title)))),
    html("tbody", "", ...shown.map(({ cells }) => html("tr", "function", ...cells.map(cellOf)))),
  );
}

function showTables() {
  showTable("loops", ["function", "source", "depth", "instructions", "cycles", "busiest pipe"], loopRows);
  showTable("functions", ["function", "file", "instructions", "weighted", "occupancy", "result"], functionRows);
}

/** @type {(side: "before" | "after") => number} */
const instructions = (side) => functions.reduce((sum, each) => sum + each[side].instructions, 0);
/** @type {(rows: Row[]) => string} */
const gaining = (rows) => `${rows.filter(({ gain }) => gain > 0).length} of ${rows.length}`;

for (const [label, figure] of [
  ["loops are shorter", gaining(loopRows)],
  ["functions are cheaper", gaining(functionRows)],
  ["instructions", `${instructions("before")} → ${instructions("after")}`],
]) {
  byId("totals").append(html("div", "", html("div", "figure", figure), label));
}
filter.addEventListener("input", showTables);
unchanged.addEventListener("change", showTables);
showTables();
