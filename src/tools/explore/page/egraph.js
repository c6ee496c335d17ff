/* global byId, html, bars, counted, pageData, Viewport, layOut, drawCards, extent */

/**
 * @typedef {object} Picture
 * @property {EClass[]} classes
 * @property {number[]} roots
 * @property {number} round
 * @property {number} nodes
 * @property {string} bank
 * @property {string[]} input
 * @property {string[]} result
 * @property {number | null} cost
 * @property {string | null} unsolved
 *
 * @typedef {{outputs: string[], solved: boolean, pictures: Picture[]}} Region
 * @typedef {{region: number, eclass: EClass, thing: EClass | ENode}} Hit
 */

const data = /** @type {{function: string, target: string, regions: Region[]}} */ (pageData());
const everything = /** @type {HTMLInputElement} */ (byId("everything"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const regionChoice = /** @type {HTMLSelectElement} */ (byId("region"));
const viewport = new Viewport(byId("canvas"), byId("view"));
/** How many of its other instructions, and of its operations, an unfolded card shows. */
const UNFOLDED_ROWS = 6;

const state = {
  region: 0,
  /** An index into the region's pictures. */
  round: 0,
  /** The classes that show more than their chosen nodes, by their titles, which last from round to round. @type {Set<string>} */
  unfolded: new Set(),
  selected: "",
  /** @type {Hit[]} */
  hits: [],
  /** The index of the hit in view, or -1. */
  hit: -1,
  /** @type {Map<number, Card>} */
  cards: new Map(),
};

const picture = () => data.regions[state.region].pictures[state.round];

const selectedCard = () => [...state.cards.values()].find((card) => card.eclass.title === state.selected);

/** @param {EClass | ENode} thing */
function isHit(thing) {
  const wanted = search.value.trim().toLowerCase();
  const texts = "nodes" in thing ? [thing.title, thing.facts.constant] : [thing.text, thing.rule];
  return wanted !== "" && texts.some((text) => text?.toLowerCase().includes(wanted));
}

/** @param {EClass | ENode} thing */
function marksOf(thing) {
  const marks = { chosen: "chosen" in thing, hit: isHit(thing), current: thing === state.hits[state.hit]?.thing };
  return Object.entries(marks).flatMap(([mark, isOn]) => (isOn ? [mark] : [])).join(" ");
}

/** @param {EClass} eclass */
function rowsOf(eclass) {
  const isOpen = everything.checked || state.unfolded.has(eclass.title);
  // Without a result, the operations are all there is to follow.
  const room = { instructions: isOpen ? UNFOLDED_ROWS : 0, operations: isOpen ? UNFOLDED_ROWS : Number(picture().cost === null) };
  const current = state.hits[state.hit]?.thing;
  return eclass.nodes.filter((node) => node.chosen || node === current || room[node.cost ? "instructions" : "operations"]-- > 0);
}

/** @param {EClass} eclass */
function detailsOf(eclass) {
  /** @type {(title: string[], nodes: ENode[], cells: (node: ENode) => (string | number)[]) => HTMLElement[]} */
  const table = (title, nodes, cells) => {
    const heading = html("tr", "", ...title.map((cell) => html("th", "", cell)));
    const rows = nodes.map((node) => html("tr", marksOf(node), html("td", "code", node.text), ...cells(node).map((cell) => html("td", "", String(cell)))));
    return rows.length ? [html("table", "nodes", heading, ...rows)] : [];
  };
  /** @type {(node: ENode) => HTMLElement[]} */
  const runnerUp = ({ text, margin }) => {
    if (!margin) return [];
    const difference = margin.cost === 0 ? "the same" : `${Math.abs(margin.cost)} ${margin.cost > 0 ? "more" : "less"}`;
    const bound = margin.exact ? "" : " A longer search might lower that.";
    const why = margin.cost < 0 ? " The winner needs fewer copies or waits, or extraction ran out of budget." : "";
    return [html("p", "margin", "Runner-up: ", html("code", "", text), html("br", ""), `With it, the whole result costs ${difference}.${why}${bound}`)];
  };
  const [instructions, operations] = [true, false].map((hasCost) => eclass.nodes.filter((node) => "cost" in node === hasCost));
  const facts = Object.entries(eclass.facts).map(([name, value]) => html("span", "fact", `${name} `, html("code", "", value)));
  return [
    html("h2", "subject", eclass.title),
    html("p", "facts", ...facts),
    ...eclass.nodes.flatMap(runnerUp),
    html("div", "scroller", ...table([counted(instructions.length, "instruction"), "own", "with operands"], instructions, (node) => node.cost ?? [])),
    html("div", "scroller", ...table([counted(operations.length, "operation"), "made by", "round"], operations, (node) => [node.rule ?? "input", node.round ?? ""])),
  ];
}

function showPanel() {
  const { pictures } = data.regions[state.region];
  const { classes, input, result, cost, unsolved } = picture();
  const selected = classes.find((eclass) => eclass.title === state.selected);
  const help = "Click a class, or press Enter on it, to unfold it and see its costs and facts. Drag or use the arrow keys to pan. Scroll, or press + and -, to zoom.";
  byId("details").replaceChildren(...(selected ? detailsOf(selected) : [html("p", "hint", help)]));
  byId("result-title").textContent = cost === null ? "Not solved" : `Chosen, at a cost of ${cost}`;
  byId("result").textContent = unsolved ?? (result.join("\n") || "No instruction is needed.");
  byId("input").textContent = input.join("\n");
  const growth = bars(pictures.map((each) => [`round ${each.round}`, each.nodes]));
  growth[state.round].classList.add("current");
  byId("growth").replaceChildren(...growth);
}

/** Says which round this is, and what is left out. */
function showCaptions() {
  const { pictures } = data.regions[state.region];
  const { classes, round, bank } = picture();
  const last = pictures[pictures.length - 1].round;
  const rows = [...state.cards.values()].reduce((sum, card) => sum + card.rows.length, 0);
  const all = classes.reduce((sum, eclass) => sum + eclass.nodes.length, 0);
  const absent = data.regions.filter((region) => !region.pictures.length).length;
  byId("round").textContent = `round ${round} of ${last}`;
  byId("previous").ariaDisabled = String(state.round === 0);
  byId("next").ariaDisabled = String(round === last);
  byId("shown").textContent = [
    `Showing ${state.cards.size} of ${classes.length} classes, and ${rows} of ${all} operations and instructions.`,
    `Green is chosen. A figure is a cost with all operands. Registers are ${bank} unless marked with @.`,
    pictures.length <= last ? `For earlier rounds, run again with --region ${state.region}.` : "",
    absent ? `This page lacks ${counted(absent, "region")}; choose one with --region.` : "",
  ].join(" ");
  const elsewhere = state.hits.filter((hit) => hit.region !== state.region).length;
  const place = state.hit < 0 ? "" : `${state.hit + 1} of `;
  byId("found").textContent = search.value.trim() && `${place}${state.hits.length} found${elsewhere ? `, ${elsewhere} in other regions` : ""}`;
}

/** Draws everything anew. The selected card keeps its place on the screen, and any card its focus. */
function render() {
  const { classes, roots } = picture();
  const selected = classes.findIndex((eclass) => eclass.title === state.selected);
  const [before, focused] = [selectedCard(), cardAt(document.activeElement)];
  const room = byId("canvas").getBoundingClientRect().width - 2 * Viewport.MARGIN;
  state.cards = layOut(classes, selected < 0 ? roots : [selected, ...roots], rowsOf, room);
  byId("view").replaceChildren(...drawCards(state.cards, classes[selected], marksOf));
  const after = selectedCard();
  if (before && after) viewport.pan((before.x - after.x) * viewport.scale, (before.y - after.y) * viewport.scale);
  if (focused) {
    const index = classes.findIndex((eclass) => eclass.title === focused.eclass.title);
    const element = /** @type {SVGElement | null} */ (document.querySelector(`[data-class="${index}"]`));
    (element ?? byId("canvas")).focus({ preventScroll: true });
  }
  showPanel();
  showCaptions();
}

/** @param {EventTarget | null} target */
function cardAt(target) {
  const index = /** @type {Element | null} */ (target)?.closest(".card")?.getAttribute("data-class");
  return index ? state.cards.get(Number(index)) : undefined;
}

/** Brings the selected card into view, with the whole width of the picture if the zoom allows. */
function revealSelected() {
  const card = selectedCard();
  if (card) {
    const all = { ...extent(state.cards), y: card.y, height: card.height };
    if (all.width * viewport.scale <= byId("canvas").getBoundingClientRect().width) viewport.reveal(all);
    viewport.reveal(card);
  }
  return card;
}

/** Searches this round of this region, and the last round of every other. */
function findHits() {
  state.hit = -1;
  state.hits = data.regions.flatMap(({ pictures }, region) => {
    const classes = pictures.at(region === state.region ? state.round : -1)?.classes ?? [];
    const hits = classes.flatMap((eclass) => [eclass, ...eclass.nodes.filter((node) => !node.repeat)].filter(isHit).map((thing) => ({ region, eclass, thing })));
    /** @type {(hit: Hit) => number} */
    const rank = ({ thing }) => ("nodes" in thing ? 0 : thing.chosen ? 1 : 2);
    return hits.sort((a, b) => rank(a) - rank(b));
  });
}

/** @param {number} region */
function enterRegion(region) {
  Object.assign(state, { region, round: data.regions[region].pictures.length - 1, selected: "", unfolded: new Set(), cards: new Map() });
  regionChoice.value = String(region);
  findHits();
}

/**
 * Moves to the next hit or the previous one. The first is the first of this region.
 * @param {number} by
 */
function moveToHit(by) {
  const { length } = state.hits;
  const first = Math.max(0, state.hits.findIndex((hit) => hit.region >= state.region));
  const hit = state.hits[state.hit < 0 ? first : (state.hit + by + length) % length];
  if (!hit) return render();
  if (hit.region !== state.region) enterRegion(hit.region);
  state.hit = state.hits.findIndex((each) => each.thing === hit.thing);
  state.selected = hit.eclass.title;
  render();
  const card = revealSelected();
  if (card) {
    const { top, height } = card.bands[card.rows.findIndex((row) => row === hit.thing) + 1];
    viewport.reveal({ ...card, y: card.y + top, height });
  }
  byId("panel").scrollTop = 0;
  document.querySelector("#details .current")?.scrollIntoView({ block: "nearest" });
}

/** @param {Card | undefined} card */
function choose(card) {
  if (!card) return;
  const key = card.eclass.title;
  if (state.selected !== key || !state.unfolded.delete(key)) state.unfolded.add(key);
  state.selected = key;
  render();
  revealSelected();
  byId("panel").scrollTop = 0;
}

/** Renders, and goes back to the outputs if the change has left no card in view. */
function renderInView() {
  render();
  if (![...state.cards.values()].some((card) => viewport.shows(card))) viewport.fit(extent(state.cards), viewport.scale, viewport.scale);
}

/** @param {number} by */
function step(by) {
  state.round = Math.max(0, Math.min(data.regions[state.region].pictures.length - 1, state.round + by));
  findHits();
  renderInView();
}

const fit = () => viewport.fit(extent(state.cards), 0, 1.25);
const showActualSize = () => viewport.fit(extent(state.cards), 1, 1);

byId("canvas").addEventListener("click", (event) => choose(cardAt(event.target)));
byId("canvas").addEventListener("keydown", (event) => {
  if (event.key === "Enter" || event.key === " ") choose(cardAt(event.target));
});
// Tab may move to a card that is out of view.
document.addEventListener("keyup", (event) => {
  const card = cardAt(event.target);
  if (card && event.key === "Tab") viewport.reveal(card);
});
document.addEventListener("keydown", (event) => {
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = { "[": () => step(-1), "]": () => step(1), "/": () => search.focus(), f: fit, 0: showActualSize };
  const isTyping = event.target === search || event.target === regionChoice;
  const action = isTyping || event.ctrlKey || event.metaKey ? undefined : keys[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("fit").addEventListener("click", fit);
byId("actual").addEventListener("click", showActualSize);
byId("previous-hit").addEventListener("click", () => moveToHit(-1));
byId("next-hit").addEventListener("click", () => moveToHit(1));
everything.addEventListener("change", renderInView);
search.addEventListener("input", () => {
  findHits();
  moveToHit(0);
});
search.addEventListener("keydown", (event) => event.key === "Enter" && moveToHit(event.shiftKey ? -1 : 1));
regionChoice.addEventListener("change", () => {
  enterRegion(Number(regionChoice.value));
  render();
  showActualSize();
});

data.regions.forEach(({ outputs, solved, pictures }, number) => {
  const option = /** @type {HTMLOptionElement} */ (html("option", "", `region ${number}${solved ? "" : " (not solved)"}: ${[...new Set(outputs)].join(", ").slice(0, 60)}`));
  regionChoice.append(Object.assign(option, { value: String(number), disabled: !pictures.length }));
});
byId("regions").hidden = data.regions.length < 2;
byId("region-count").textContent = `Showing one of ${data.regions.length} regions:`;
byId("title").textContent = byId("title").title = data.function;
byId("target").textContent = `on ${data.target}`;
document.title = `${data.function} on ${data.target}`;
enterRegion(data.regions.findIndex((region) => region.pictures.length));
render();
showActualSize();
