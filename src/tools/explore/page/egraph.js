/* global byId, html, bars, pageData */

/**
 * @typedef {{text: string, operands: number[], cost: number | null, chosen: boolean, rule: string | null}} ENode
 * @typedef {{name: string, type: string, facts: Record<string, string>, nodes: ENode[]}} EClass
 * @typedef {{classes: EClass[], roots: number[], nodes: number, input: string[], result: string[], cost: number | null}} Round
 * @typedef {{eclass: EClass, rows: ENode[], rank: number, x: number, y: number, width: number, height: number}} Card
 */

const data = /** @type {{function: string, target: string, rounds: Round[]}} */ (pageData());
const everything = /** @type {HTMLInputElement} */ (byId("everything"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const [CHARACTER, ROW, GAP] = [7.3, 18, 44];

const state = {
  round: data.rounds.length - 1,
  /** The names of the classes that show all their nodes. @type {Set<string>} */
  unfolded: new Set(),
  selected: "",
  view: { x: 0, y: 0, scale: 1 },
};

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  element.append(...children);
  return element;
}

/** @param {EClass} eclass */
function isHit(eclass) {
  const texts = [eclass.name, ...eclass.nodes.flatMap((node) => [node.text, node.rule ?? ""])];
  return search.value !== "" && texts.some((text) => text.includes(search.value));
}

/**
 * The classes in view, users before their operands: the chosen DAG and what has been unfolded.
 * @param {Round} round
 */
function visibleCards(round) {
  /** @type {Map<number, Card>} */
  const cards = new Map();
  /** @type {Card[]} */
  const finished = [];
  const hits = round.classes.flatMap((eclass, index) => (isHit(eclass) ? [index] : []));
  /** @type {(number | Card)[]} */
  const pending = [...hits, ...round.roots];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (typeof next !== "number") {
      finished.push(next);
    } else if (!cards.has(next)) {
      const eclass = round.classes[next];
      const isOpen = everything.checked || state.unfolded.has(eclass.name) || round.cost === null;
      const rows = eclass.nodes.filter((node) => isOpen || node.chosen);
      const longest = Math.max(`${eclass.name}: ${eclass.type} +00`.length, ...rows.map((row) => row.text.length));
      const card = { eclass, rows, rank: 0, x: 0, y: 0, width: longest * CHARACTER + 16, height: ROW * (rows.length + 1) + 3 };
      cards.set(next, card);
      pending.push(card, ...rows.flatMap((row) => row.operands));
    }
  }
  return { cards, order: finished.reverse() };
}

/**
 * Puts each card below its users, and near the middle of them.
 * @param {Map<number, Card>} cards
 * @param {Card[]} order
 */
function layOut(cards, order) {
  /** @type {Map<Card, Card[]>} */
  const users = new Map(order.map((card) => [card, []]));
  /** @type {Card[][]} */
  const ranks = [];
  const placed = new Set();
  for (const card of order) {
    placed.add(card);
    (ranks[card.rank] ??= []).push(card);
    for (const operand of card.rows.flatMap((row) => row.operands.flatMap((index) => cards.get(index) ?? []))) {
      if (!placed.has(operand)) {
        operand.rank = Math.max(operand.rank, card.rank + 1);
        users.get(operand)?.push(card);
      }
    }
  }
  let top = 0;
  for (const rank of ranks) {
    /** @type {(card: Card) => number} */
    const pull = (card) => (users.get(card) ?? []).reduce((sum, user, _, all) => sum + (user.x + user.width / 2) / all.length, 0);
    rank.sort((a, b) => pull(a) - pull(b));
    let left = -rank.reduce((sum, card) => sum + card.width + GAP, -GAP) / 2;
    for (const card of rank) {
      Object.assign(card, { x: left, y: top });
      left += card.width + GAP;
    }
    top += Math.max(...rank.map((card) => card.height)) + GAP;
  }
}

/**
 * @param {Card} from
 * @param {number} row
 * @param {Card} to
 */
function arrow(from, row, to) {
  const [endX, level, bottom] = [to.x + to.width / 2, from.y + ROW * (row + 1.5), from.y + from.height];
  // From the last row, an arrow can go straight to the next rank. The others leave by a side.
  const isDirect = row === from.rows.length - 1 && to.y > bottom && to.y < bottom + 2 * GAP;
  const below = Math.min(Math.max(endX, from.x + 12), from.x + from.width - 12);
  const side = endX < from.x + from.width / 2 ? [from.x, level, -30, 0] : [from.x + from.width, level, 30, 0];
  const [x, y, out, down] = isDirect ? [below, bottom, 0, ROW] : side;
  const d = `M${x} ${y}C${x + out} ${y + down} ${endX} ${to.y - 40 + down} ${endX} ${to.y}l-3 -6m3 6l3 -6`;
  return svg("path", { d, class: from.rows[row].chosen ? "arrow chosen" : "arrow" });
}

/** @param {Card} card */
function drawCard({ eclass, rows, x, y, width, height }) {
  const marks = `${isHit(eclass) ? " hit" : ""}${eclass.name === state.selected ? " selected" : ""}`;
  const hidden = eclass.nodes.length - rows.length;
  const group = svg(
    "g",
    { class: `card${marks}`, transform: `translate(${x} ${y})` },
    svg("rect", { class: "frame", width, height, rx: 5 }),
    svg("text", { class: "name", x: 8, y: 13 }, `${eclass.name}: ${eclass.type}`),
    svg("text", { class: "more", x: width - 6, y: 13, "text-anchor": "end" }, hidden ? `+${hidden}` : ""),
  );
  rows.forEach((row, index) => {
    const top = ROW * (index + 1);
    if (row.chosen) group.append(svg("rect", { class: "band", x: 1, y: top, width: width - 2, height: ROW }));
    group.append(svg("text", { x: 8, y: top + 13 }, row.text));
  });
  group.addEventListener("click", () => {
    const folds = state.selected === eclass.name && state.unfolded.delete(eclass.name);
    if (!folds) state.unfolded.add(eclass.name);
    state.selected = eclass.name;
    render();
  });
  return group;
}

/** @param {EClass | undefined} eclass */
function showDetails(eclass) {
  /** @type {(rows: string[][]) => HTMLElement} */
  const table = (rows) => html("table", "", ...rows.map((row) => html("tr", "", ...row.map((cell) => html("td", "", cell)))));
  /** @type {(node: ENode) => string} */
  const origin = (node) => (node.cost === null ? (node.rule ?? "input") : `cost ${node.cost}${node.chosen ? ", chosen" : ""}`);
  byId("details").replaceChildren(
    ...(eclass === undefined
      ? [html("p", "", "Click a class to unfold it and see its facts. Drag to pan, scroll to zoom.")]
      : [
          html("h2", "", `${eclass.name}: ${eclass.type}`),
          table(Object.entries(eclass.facts)),
          html("h2", "", "Its nodes, and what made them"),
          table(eclass.nodes.map((node) => [node.text, origin(node)])),
        ]),
  );
}

function render() {
  const round = data.rounds[state.round];
  const { cards, order } = visibleCards(round);
  layOut(cards, order);
  const drawn = document.createDocumentFragment();
  for (const card of order) {
    card.rows.forEach((row, index) => drawn.append(...row.operands.flatMap((to) => cards.get(to) ?? []).map((to) => arrow(card, index, to))));
  }
  order.forEach((card) => drawn.append(drawCard(card)));
  byId("view").replaceChildren(drawn);
  byId("round").textContent = `round ${state.round} of ${data.rounds.length - 1}`;
  byId("found").textContent = search.value && `${round.classes.filter(isHit).length} found`;
  byId("input").textContent = data.rounds[0].input.join("\n");
  byId("result-title").textContent = round.cost === null ? "No result yet" : `Result, at a cost of ${round.cost}`;
  byId("result").textContent = round.result.join("\n");
  const growth = bars(data.rounds.map((each, index) => [`round ${index}`, each.nodes]));
  growth[state.round].classList.add("current");
  byId("growth").replaceChildren(...growth);
  showDetails(round.classes.find((eclass) => eclass.name === state.selected));
  return order;
}

function moveView() {
  const { x, y, scale } = state.view;
  byId("view").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

function renderAndFit() {
  const order = render();
  const { width, height } = byId("canvas").getBoundingClientRect();
  const across = 2 * order.reduce((most, card) => Math.max(most, -card.x), 0) + 2 * GAP;
  const down = order.reduce((most, card) => Math.max(most, card.y + card.height), 0) + 2 * GAP;
  const scale = Math.min(1.3, width / across, height / down);
  state.view = { x: width / 2, y: GAP * scale, scale };
  moveView();
}

/** @param {number} by */
function step(by) {
  state.round = Math.max(0, Math.min(data.rounds.length - 1, state.round + by));
  renderAndFit();
}

byId("canvas").addEventListener("pointermove", (event) => {
  if (event.buttons === 1) {
    state.view.x += event.movementX;
    state.view.y += event.movementY;
    moveView();
  }
});
byId("canvas").addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = byId("canvas").getBoundingClientRect();
  const [x, y, factor] = [event.clientX - left, event.clientY - top, Math.exp(-event.deltaY / 500)];
  const { view } = state;
  state.view = { x: x + (view.x - x) * factor, y: y + (view.y - y) * factor, scale: view.scale * factor };
  moveView();
});
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
everything.addEventListener("change", renderAndFit);
search.addEventListener("input", renderAndFit);
document.title = byId("title").textContent = `${data.function} on ${data.target}`;
renderAndFit();
