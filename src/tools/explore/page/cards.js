/* exported layOut, drawCards, extent */

/**
 * @typedef {object} ENode
 * @property {string} text
 * @property {number[]} operands
 * @property {[number, number]} [cost] An instruction's own cost, and its cost with its operands.
 * @property {boolean} [chosen]
 * @property {boolean} [repeat] Whether it is counted in another class.
 * @property {{cost: number, exact: boolean}} [margin]
 * @property {string} [rule]
 * @property {number} [round]
 *
 * @typedef {{title: string, facts: Record<string, string>, nodes: ENode[]}} EClass
 * @typedef {{lines: string[], right: string, top: number, height: number}} Band A heading or a row, on its card.
 * @typedef {Box & {eclass: EClass, rows: ENode[], bands: Band[], rank: number, users: Card[]}} Card
 */

/** The size of a character, of a row and of each further line in it, and the space between cards. */
const [CHARACTER, ROW, LEADING, GAP] = [7.3, 18, 14, 30];
/** Matches as many whole words as fit on a line of a card, or else as much of one word. */
const LINE = /\S.{0,50}(?= |$)|\S{51}/g;

/**
 * A card's heading, and then each of its rows.
 * @param {EClass} eclass
 * @param {ENode[]} rows
 * @returns {Band[]}
 */
function bandsOf(eclass, rows) {
  const hidden = eclass.nodes.length - rows.length;
  /** @type {(row: ENode) => string} */
  const figures = ({ cost, margin }) => `${margin ? `runner-up ${margin.cost < 0 ? "" : "+"}${margin.cost} · ` : ""}${cost?.[1] ?? ""}`;
  const texts = [[eclass.title, hidden ? `${hidden} more` : ""], ...rows.map((row) => [row.text, figures(row)])];
  let bottom = 1;
  return texts.map(([left, right]) => {
    const lines = left.match(LINE) ?? [""];
    const height = ROW + (lines.length - 1) * LEADING;
    bottom += height;
    return { lines, right, top: bottom - height, height };
  });
}

/**
 * A card for each class that `roots` reach through the rows that are shown, users first.
 * @param {EClass[]} classes
 * @param {number[]} roots
 * @param {(eclass: EClass) => ENode[]} rowsOf
 */
function reachedCards(classes, roots, rowsOf) {
  /** @type {Map<number, Card>} */
  const cards = new Map();
  /** @type {Card[]} */
  const finished = [];
  /** @type {(number | Card)[]} */
  const pending = [...roots];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (typeof next !== "number") {
      finished.push(next);
    } else if (!cards.has(next)) {
      const [eclass, rows] = [classes[next], rowsOf(classes[next])];
      const bands = bandsOf(eclass, rows);
      const longest = Math.max(...bands.flatMap(({ lines, right }) => lines.map((line, at) => line.length + 2 + (at ? 0 : right.length))));
      const size = { width: longest * CHARACTER + 14, height: bands.reduce((sum, band) => sum + band.height, 3) };
      const card = { eclass, rows, bands, rank: 0, users: [], x: 0, y: 0, ...size };
      cards.set(next, card);
      pending.push(card, ...rows.flatMap((row) => row.operands));
    }
  }
  return { cards, order: finished.reverse() };
}

/**
 * Puts each card below its users, and near the middle of them. A rank that is wider than `room`
 * takes several lines, so that a large picture grows downwards only.
 * @param {EClass[]} classes
 * @param {number[]} roots
 * @param {(eclass: EClass) => ENode[]} rowsOf
 * @param {number} room
 * @returns {Map<number, Card>} The cards by their classes' indexes, in reading order.
 */
function layOut(classes, roots, rowsOf, room) {
  const { cards, order } = reachedCards(classes, roots, rowsOf);
  /** @type {Card[][]} */
  const ranks = [];
  const placed = new Set();
  for (const card of order) {
    placed.add(card);
    (ranks[card.rank] ??= []).push(card);
    for (const operand of card.rows.flatMap((row) => row.operands.flatMap((index) => cards.get(index) ?? []))) {
      if (!placed.has(operand)) {
        operand.rank = Math.max(operand.rank, card.rank + 1);
        operand.users.push(card);
      }
    }
  }
  /** @type {(line: Card[]) => number} */
  const span = (line) => line.reduce((sum, card) => sum + card.width + GAP, -GAP);
  /** @type {(card: Card) => number} */
  const pull = ({ users }) => users.reduce((sum, user) => sum + (user.x + user.width / 2) / users.length, 0);
  let top = 0;
  for (const rank of ranks) {
    // Cards whose users share a line stay together.
    rank.sort((a, b) => (a.users[0]?.y ?? 0) - (b.users[0]?.y ?? 0) || pull(a) - pull(b));
    /** @type {Card[][]} */
    const lines = [];
    for (const card of rank) {
      const last = lines.at(-1);
      if (last && span(last) + GAP + card.width <= room) last.push(card);
      else lines.push([card]);
    }
    for (const line of lines) {
      let left = -span(line) / 2;
      for (const card of line.sort((a, b) => pull(a) - pull(b))) {
        Object.assign(card, { x: left, y: top });
        left += card.width + GAP;
      }
      top += Math.max(...line.map((card) => card.height)) + GAP;
    }
  }
  return new Map([...cards].sort(([, a], [, b]) => a.y - b.y || a.x - b.x));
}

/**
 * The box round some cards, which are centred on 0 and start at the top.
 * @param {Map<number, Card>} cards
 * @returns {Box}
 */
function extent(cards) {
  const half = [...cards.values()].reduce((most, card) => Math.max(most, -card.x), 0);
  const height = [...cards.values()].reduce((most, card) => Math.max(most, card.y + card.height), 0);
  return { x: -half, y: 0, width: 2 * half, height };
}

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

/**
 * An arrow leaves by the bottom of a card, or by a side if it closes a cycle.
 * @param {Card} from
 * @param {Card} to
 */
function arrowPath(from, to) {
  const [middle, endX] = [from, to].map((card) => card.x + card.width / 2);
  const below = Math.min(Math.max((middle + endX) / 2, from.x + 12), from.x + from.width - 12);
  const side = endX < middle ? [from.x, from.y + ROW / 2, -GAP, 0] : [from.x + from.width, from.y + ROW / 2, GAP, 0];
  const [x, y, out, down] = to.y > from.y ? [below, from.y + from.height, 0, ROW] : side;
  return `M${x} ${y}C${x + out} ${y + down} ${endX} ${to.y - ROW} ${endX} ${to.y}l-3 -6m3 6l3 -6`;
}

/**
 * The arrows, and over them the cards. Each card's `data-class` is its class's index.
 * @param {Map<number, Card>} cards
 * @param {EClass | undefined} selected
 * @param {(thing: EClass | ENode) => string} marksOf The style classes of a heading or a row.
 */
function drawCards(cards, selected, marksOf) {
  const [arrows, groups] = [svg("g", {}), svg("g", {})];
  for (const [index, card] of cards) {
    const { eclass, rows, bands, x, y, width, height } = card;
    for (const operand of new Set(rows.flatMap((row) => row.operands))) {
      const to = cards.get(operand);
      if (!to || to === card) continue;
      const isChosen = rows.some((row) => row.chosen && row.operands.includes(operand));
      const isNear = eclass === selected || to.eclass === selected;
      arrows.append(svg("path", { d: arrowPath(card, to), class: `arrow${isChosen ? " chosen" : ""}${isNear ? " near" : ""}` }));
    }
    const drawn = bands.map((band, at) =>
      svg(
        "g",
        { class: at ? `row ${marksOf(rows[at - 1])}` : `heading ${marksOf(eclass)}`, transform: `translate(0 ${band.top})` },
        svg("rect", { x: 1, width: width - 2, height: band.height }),
        svg("text", {}, ...band.lines.map((line, n) => svg("tspan", { x: n ? 21 : 7, y: 13 + n * LEADING }, `${line} `))),
        svg("text", { class: "figures", x: width - 7, y: 13, "text-anchor": "end" }, band.right),
      ),
    );
    const attributes = { transform: `translate(${x} ${y})`, tabindex: 0, role: "button", "data-class": index };
    const frame = svg("rect", { class: "frame", width, height, rx: 4 });
    groups.append(svg("g", { class: eclass === selected ? "card selected" : "card", ...attributes }, frame, ...drawn));
  }
  return [arrows, groups];
}
