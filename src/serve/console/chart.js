// Charts the rows of an answer over time.

import { html, localName, svg } from "./dom.js";

const COLOURS = ["#0f9d8c", "#e08a00", "#3b74e0", "#b04fd1", "#d9483b", "#6c8a1f", "#c2548c", "#66808f"];
const [WIDTH, HEIGHT, LEFT, EDGE] = [1100, 230, 64, 24];
const DAY = 86_400_000;

/** @type {(values: number[]) => {low: number, size: number}} */
function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  return { low, size: values.reduce((a, b) => Math.max(a, b)) - low || 1 };
}

/** @type {(range: {low: number, size: number}) => {low: number, size: number}} Widens it so that its quarters are round. */
function rounded({ low, size }) {
  const unit = 10 ** Math.floor(Math.log10(size / 4));
  const steps = [1, 1.5, 2, 2.5, 5, 10, 15].map((times) => times * unit);
  const fitting = steps.map((step) => ({ low: Math.floor(low / step) * step, size: 4 * step }));
  return fitting.find((range) => range.low + range.size >= low + size) ?? { low, size };
}

/**
 * The first column of numbers against the first of times, with a line for each value of the first
 * other column. Gives nothing if there are no such columns.
 * @param {import("./api.js").Rows} answer
 * @returns {Element[]}
 */
export function drawChart({ head: { vars }, results: { bindings } }) {
  /** @type {(pattern: RegExp) => string[]} */
  const typed = (pattern) => vars.filter((name) => pattern.test(bindings[0]?.[name]?.datatype ?? ""));
  const [times, numbers] = [typed(/#date(Time)?$/), typed(/#(integer|int|long|decimal|double|float)$/)];
  const key = vars.find((name) => !times.includes(name) && !numbers.includes(name));
  const points = bindings
    .map((values) => ({
      series: key ? (values[key]?.value ?? "") : numbers[0],
      time: Date.parse(values[times[0]]?.value ?? ""),
      value: Number(values[numbers[0]]?.value),
    }))
    .filter(({ time, value }) => Number.isFinite(time + value))
    .sort((a, b) => a.time - b.time);
  if (points.length === 0) return [];

  const [across, up] = [extent(points.map(({ time }) => time)), rounded(extent(points.map(({ value }) => value)))];
  /** @type {(time: number) => number} */
  const x = (time) => LEFT + ((time - across.low) / across.size) * (WIDTH - 2 * LEFT);
  /** @type {(value: number) => number} */
  const y = (value) => HEIGHT - EDGE - ((value - up.low) / up.size) * (HEIGHT - 2 * EDGE);
  const axes = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => {
    const [value, time] = [up.low + share * up.size, across.low + share * across.size];
    const stamp = new Date(time).toISOString().replace("T", " ");
    return [
      svg("line", { x1: LEFT, x2: WIDTH - LEFT, y1: y(value), y2: y(value) }),
      svg("text", { class: "faint", x: LEFT / 2, y: y(value) + 4 }, String(Number(value.toPrecision(8)))),
      svg("text", { class: "faint", x: x(time), y: HEIGHT - 5 }, across.size < DAY ? stamp.slice(11, 19) : stamp.slice(0, 16)),
    ];
  });
  const all = [...new Set(points.map(({ series }) => series))].sort();
  const legend = html("p", { class: "legend" });
  const lines = all.slice(0, COLOURS.length).map((name, index) => {
    const label = legend.appendChild(html("span", {}, `● ${localName(name)}`));
    label.style.color = COLOURS[index];
    const own = points.filter(({ series }) => series === name);
    return svg("polyline", { stroke: COLOURS[index], points: own.map(({ time, value }) => `${x(time)},${y(value)}`).join(" ") });
  });
  if (all.length > COLOURS.length) legend.append(`and ${all.length - COLOURS.length} more that are not drawn`);
  return [svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" }, ...axes, ...lines), legend];
}
