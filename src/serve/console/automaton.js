// Draws a query's states in a row, with the counts of each step on its moves.

import { count, svg } from "./dom.js";

const GAP = 230;
const RADIUS = 21;
const MARGIN = 90;

/**
 * @param {import("./api.js").Automaton} automaton
 * @param {import("./api.js").Step[]} steps
 */
export function drawAutomaton({ nodes, edges }, steps) {
  /** @type {(node: number) => number} */
  const x = (node) => MARGIN + node * GAP;
  /** @type {(name: string, left: number, top: number, isWindow?: boolean) => SVGElement[]} */
  const counts = (name, left, top, isWindow) =>
    steps
      .filter((step) => step.name === name)
      .map(({ fitted, awaited }) => `${count(fitted)} fitted` + (isWindow ? "" : ` · ${count(awaited)} waiting`))
      .map((text) => svg("text", { class: "faint", x: left, y: top }, text));

  let [top, bottom] = [-RADIUS - 22, RADIUS + 30];
  const moves = edges.flatMap(({ from, to, label }, index) => {
    const twins = edges.slice(0, index).filter((edge) => edge.from === from && edge.to === to).length;
    const [start, end, middle] = [x(from), x(to), (x(from) + x(to)) / 2];
    // Loops and moves ahead arch above the row, and moves back hang below it.
    const side = to < from ? 1 : -1;
    const isStraight = to === from + 1 && twins === 0;
    const reach = isStraight ? 0 : side * (52 + 14 * Math.abs(to - from) + 40 * twins);
    const [rim, bend, spread] = [side * RADIUS, (4 * reach - side * RADIUS) / 3, from === to ? 28 : 0];
    const d = isStraight
      ? `M${start + RADIUS} 0H${end - RADIUS - 2}`
      : `M${start - spread / 3} ${rim}C${start - spread} ${bend} ${end + spread} ${bend} ${end + spread / 3} ${rim}`;
    const y = isStraight ? -9 : reach + (side < 0 ? -21 : 16);
    [top, bottom] = [Math.min(top, y - 24), Math.max(bottom, y + 26)];
    return [
      svg("path", { d, "marker-end": "url(#arrow)" }),
      svg("text", { class: "step", x: middle, y }, label),
      ...counts(label.split(", ").at(-1) ?? "", middle, isStraight ? 18 : y + 14),
    ];
  });
  const states = nodes.flatMap(({ name, note, final }, index) => {
    const [inside, below] = name.length <= 5 ? [name, note] : ["", `${name} ${note}`];
    return [
      svg("circle", { class: final ? "final" : "", cx: x(index), cy: 0, r: RADIUS }),
      svg("text", { x: x(index), y: 4 }, inside),
      svg("text", { class: "faint", x: x(index), y: RADIUS + 17 }, below),
      ...counts(name, x(index), -RADIUS - 8, true),
    ];
  });
  const arrow = { id: "arrow", refX: 7, refY: 3.5, markerWidth: 7, markerHeight: 7, orient: "auto" };
  const [width, height] = [x(nodes.length - 1) + MARGIN, bottom - top];
  const frame = { class: "automaton", width, height, viewBox: `0 ${top} ${width} ${height}`, role: "img" };
  return svg("svg", frame, svg("marker", arrow, svg("path", { d: "M0 0L7 3.5L0 7Z" })), ...moves, ...states);
}
