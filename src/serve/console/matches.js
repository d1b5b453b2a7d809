// A query's matches as they arrive, and one of them as a timeline.

import { call, follow, queryPath } from "./api.js";
import { card, cell, choosable, empty, html, row, table, timeOfDay } from "./dom.js";

/** @typedef {{step: string, end: string, asserted: string[], inferred: string[]}} Taken */

const SHOWN = 100;
/** Ids count the matches of all queries, so this many back may hold few of this one's. */
const LOOK_BACK = 1000;

/**
 * @param {import("./api.js").Details} query
 * @param {AbortSignal} signal
 */
export function showMatches({ name, columns, last_id }, signal) {
  const [list, timeline, body] = [card("Matches"), card("Timeline"), html("tbody")];
  const names = columns ?? ["subject", "predicate", "object"];
  list.content.append(empty("Matches will appear here as they are found."));
  timeline.root.hidden = true;

  /** @type {(id: number) => Promise<void>} */
  const open = async (id) => {
    timeline.root.hidden = false;
    timeline.hint.textContent = `match ${id}`;
    /** @type {Promise<Taken[]>} */
    const taken = call(`${queryPath(name)}/results/${id}`);
    timeline.content.replaceChildren(await taken.then(draw, (/** @type {Error} */ error) => empty(error.message)));
  };
  /** @type {{id: number, data: string}[]} */
  let fresh = [];
  const paint = () => {
    for (const { id, data } of fresh.splice(0).slice(-SHOWN)) {
      /** @type {import("./api.js").Match} */
      const { end, rows } = JSON.parse(data);
      const lines = rows.slice(0, SHOWN).map((values) => [
        html("span", { class: "faint", title: end }, timeOfDay(end)),
        ...names.map((column) => cell(values[column])),
      ]);
      body.prepend(...lines.map((cells) => choosable(row(cells), () => open(id))));
    }
    while (body.children.length > SHOWN) body.lastChild?.remove();
    if (!body.isConnected) list.content.replaceChildren(table(["UTC", ...names], body));
    list.hint.textContent = "newest first; choose one for its timeline";
  };
  follow(name, Math.max(0, last_id - LOOK_BACK), signal, (id, data) => {
    if (fresh.push({ id, data }) === 1) requestAnimationFrame(paint);
    if (fresh.length > 2 * SHOWN) fresh = fresh.slice(-SHOWN);
  });
  return html("div", { class: "stack" }, list.root, timeline.root);
}

/** @param {Taken[]} taken */
function draw(taken) {
  if (taken.length === 0) return empty("This result lists no events: it is a window's, or they have been pruned.");
  const items = taken.map(({ step, end, asserted, inferred }) =>
    html(
      "li",
      {},
      html("b", {}, step),
      html("span", { class: "faint", title: end }, timeOfDay(end)),
      ...asserted.map((triple) => html("p", {}, triple)),
      ...inferred.map((triple) => html("p", { class: "inferred" }, triple)),
    ),
  );
  return html("ol", { class: "timeline" }, ...items);
}
