/* global byId, html, bars, pageData */

/**
 * @typedef {object} FunctionReport
 * @property {string} file
 * @property {string} name
 * @property {string} status
 * @property {string} verdict
 * @property {string} [error]
 * @property {string[]} sequence
 * @property {Record<string, number>} rules
 * @property {{instructions: number, latency: number, bytes: number}} cost
 * @property {{nodes: number, stop: string}} egraph
 */

const { functions } = /** @type {{functions: FunctionReport[]}} */ (pageData());
const TOP_RULES = 12;

/** @type {[string, (each: FunctionReport) => string | number][]} */
const COLUMNS = [
  ["function", (each) => each.name],
  ["file", (each) => each.file],
  ["status", (each) => each.status],
  ["verdict", (each) => each.verdict],
  ["instructions", (each) => each.cost.instructions],
  ["latency", (each) => each.cost.latency],
  ["bytes", (each) => each.cost.bytes],
  ["nodes", (each) => each.egraph.nodes],
  ["stop", (each) => each.egraph.stop],
];

function showTotals() {
  const totals = new Map([["functions", functions.length]]);
  /** @type {Map<string, number>} */
  const uses = new Map();
  /** @type {(map: Map<string, number>, key: string, more: number) => unknown} */
  const add = (map, key, more) => map.set(key, (map.get(key) ?? 0) + more);
  functions.forEach((each) => add(totals, each.status, 1));
  functions.forEach((each) => add(totals, each.verdict, 1));
  for (const each of functions) {
    add(totals, "instructions", each.cost.instructions);
    Object.keys(each.rules).forEach((rule) => add(uses, rule, 1));
  }
  for (const [label, count] of totals) {
    byId("totals").append(html("div", "", html("div", "figure", String(count)), label));
  }
  byId("rules").append(...bars([...uses].sort((a, b) => b[1] - a[1]).slice(0, TOP_RULES)));
}

function showFunctions() {
  const rows = document.createDocumentFragment();
  for (const each of functions) {
    const summary = html("summary", "", each.error === undefined ? "code" : "error");
    const code = html("details", "", summary, html("pre", "", each.error ?? each.sequence.join("\n")));
    const cells = COLUMNS.map(([, value]) => html("td", "", String(value(each))));
    rows.append(html("tr", "", ...cells, html("td", "", code)));
  }
  byId("functions").replaceChildren(rows);
}

for (const [title, value] of COLUMNS) {
  const heading = html("th", "", title);
  let direction = -1;
  heading.addEventListener("click", () => {
    direction = -direction;
    functions.sort((a, b) => direction * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
    showFunctions();
  });
  byId("columns").append(heading);
}
showTotals();
showFunctions();
