/* global byId, html, bars, counted, pageData */

/**
 * @typedef {object} FunctionReport
 * @property {string} file
 * @property {string} name
 * @property {string} [target]
 * @property {string} status
 * @property {string} verdict
 * @property {string} [error]
 * @property {string[]} [notes]
 * @property {string[]} sequence
 * @property {Record<string, number>} rules
 * @property {{instructions: number, latency: number, bytes: number}} cost
 * @property {{nodes: number, stop: string}} egraph
 *
 * @typedef {{title: string, kind: string, value: (each: FunctionReport) => string | number}} Column
 */

const { files, functions } = /** @type {{files: Record<string, {target?: string, error?: string}>, functions: FunctionReport[]}} */ (pageData());
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const allCode = /** @type {HTMLInputElement} */ (byId("all-code"));
const CHART_BARS = 8;
/** How many rows are added to the table at a time. A browser is slow to lay out many more. */
const PAGE_ROWS = 500;

/** @type {(each: FunctionReport) => string} */
const targetOf = (each) => each.target ?? files[each.file]?.target ?? "";
/** @type {(each: FunctionReport) => string[]} */
const reasonsOf = (each) => [...(each.error === undefined ? [] : [each.error]), ...(each.notes ?? [])];

/** @type {Column[]} */
const COLUMNS = [
  { title: "function", kind: "name", value: (each) => each.name },
  { title: "file", kind: "path", value: (each) => each.file },
  { title: "target", kind: "word", value: targetOf },
  { title: "status", kind: "word", value: (each) => each.status },
  { title: "verdict", kind: "word", value: (each) => each.verdict },
  { title: "instructions", kind: "number", value: (each) => each.cost.instructions },
  { title: "latency", kind: "number", value: (each) => each.cost.latency },
  { title: "bytes", kind: "number", value: (each) => each.cost.bytes },
  { title: "nodes", kind: "number", value: (each) => each.egraph.nodes },
  { title: "stop", kind: "word", value: (each) => each.egraph.stop },
  { title: "why", kind: "reason", value: (each) => reasonsOf(each).join("\n") },
];

const state = {
  rows: PAGE_ROWS,
  /** The functions whose code is shown. @type {Set<FunctionReport>} */
  open: new Set(),
};

/**
 * How many functions have each of the words that `wordsOf` gives, most first.
 * @param {(each: FunctionReport) => string[]} wordsOf
 */
function tally(wordsOf) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  functions.forEach((each) => new Set(wordsOf(each)).forEach((word) => counts.set(word, (counts.get(word) ?? 0) + 1)));
  return [...counts].sort((a, b) => b[1] - a[1]);
}

/**
 * @param {string} id
 * @param {[string, number][]} counts
 */
function showChart(id, counts) {
  const rest = counts.length - CHART_BARS;
  const note = rest > 0 ? `and ${rest} more` : counts.length ? "" : "None.";
  byId(id).append(...bars(counts.slice(0, CHART_BARS)), html("p", "hint", note));
}

function showSummary() {
  const unread = Object.entries(files).filter(([, file]) => file.error !== undefined);
  const targets = new Set([...Object.values(files).map((file) => file.target), ...functions.map(targetOf)].filter(Boolean));
  byId("target").textContent = targets.size ? `for ${[...targets].join(", ")}` : "";
  /** @type {[string, number][]} */
  const totals = [
    ["files read", Object.keys(files).length - unread.length],
    ["functions", functions.length],
    ...tally((each) => [each.status]),
    ...tally((each) => (each.status === "failed" ? [] : [each.verdict])),
    ["instructions", functions.reduce((sum, each) => sum + each.cost.instructions, 0)],
  ];
  byId("totals").append(...totals.map(([label, count]) => html("div", "", html("div", "figure", String(count)), label)));
  byId("unread").hidden = !unread.length;
  byId("unread-title").textContent = `${counted(unread.length, "file")} could not be read`;
  for (const [name, { error = "" }] of unread) {
    byId("unread-files").append(html("li", "", error.includes(name) ? error : `${name}: ${error}`));
  }
  showChart("reasons", tally((each) => reasonsOf(each).map((reason) => reason.split("\n")[0])));
  showChart("rules", tally((each) => Object.keys(each.rules)));
}

/**
 * The row under a function's own, which has the whole width for what a cell would cut short.
 * @param {FunctionReport} each
 */
function codeRow(each) {
  const rules = Object.entries(each.rules).sort((a, b) => b[1] - a[1]).map(([name, count]) => `${name} ×${count}`);
  const cell = html(
    "td",
    "",
    html("p", "subject", `${each.name} in ${each.file}`),
    ...reasonsOf(each).map((reason) => html("pre", "reason", reason)),
    html("pre", "listing", each.sequence.join("\n") || "No instructions."),
    html("details", "hint", html("summary", "", `${counted(rules.length, "rule")} applied`), rules.join(", ")),
  );
  cell.setAttribute("colspan", String(COLUMNS.length));
  return html("tr", "code-row", cell);
}

/** @param {FunctionReport} each */
function functionRows(each) {
  const toggle = html("button", "toggle", each.name);
  const cells = COLUMNS.map(({ kind, value }) => {
    const text = String(value(each));
    const content = kind === "name" ? toggle : html("div", "", text);
    return Object.assign(html("td", kind, content), { title: text });
  });
  const row = html("tr", `function ${each.status} ${each.verdict}`, ...cells);
  toggle.ariaExpanded = String(state.open.has(each));
  toggle.addEventListener("click", () => {
    if (state.open.delete(each)) {
      row.nextElementSibling?.remove();
    } else {
      state.open.add(each);
      row.after(codeRow(each));
    }
    toggle.ariaExpanded = String(state.open.has(each));
  });
  return state.open.has(each) ? [row, codeRow(each)] : [row];
}

function showFunctions() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kept = functions.filter((each) => {
    const texts = COLUMNS.filter(({ kind }) => kind !== "number").map(({ value }) => value(each));
    const text = [...texts, ...Object.keys(each.rules), ...each.sequence].join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  byId("functions").replaceChildren(...kept.slice(0, state.rows).flatMap(functionRows));
  byId("count").textContent = `${kept.length} of ${counted(functions.length, "function")}`;
  byId("more").hidden = kept.length <= state.rows;
  byId("more").textContent = `Show more (${kept.length - state.rows} are left)`;
}

for (const { title, kind, value } of COLUMNS) {
  const heading = html("th", kind, html("button", "", title));
  heading.addEventListener("click", () => {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    document.querySelectorAll("th").forEach((other) => (other.ariaSort = null));
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    functions.sort((a, b) => direction * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
    showFunctions();
  });
  byId("columns").append(heading);
}
filter.addEventListener("input", () => {
  state.rows = PAGE_ROWS;
  showFunctions();
});
allCode.addEventListener("change", () => {
  state.open = new Set(allCode.checked ? functions : []);
  showFunctions();
});
byId("more").addEventListener("click", () => {
  state.rows += PAGE_ROWS;
  showFunctions();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});
showSummary();
showFunctions();
