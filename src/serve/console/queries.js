// The page of one query: its text, its automaton and its matches.

import { Refusal, call, pause, queryPath } from "./api.js";
import { drawAutomaton } from "./automaton.js";
import { Note, card, count, empty, header, html, spacer } from "./dom.js";
import { Editor } from "./editor.js";
import { showMatches } from "./matches.js";

/** @typedef {import("./api.js").Details} Details */
/** @typedef {{warnings: import("./api.js").Remark[], automaton: import("./api.js").Automaton}} Checked */

const STARTER = `PREFIX : <http://example.org/plant/>

SELECT ?machine ?from ?to
WITHIN 10 SECONDS
WHERE {
  SEQ (Before, After)
  DEFINE Before { [] :machine ?machine ; :celsius ?from }
  DEFINE After  { [] :machine ?machine ; :celsius ?to
                  FILTER(?to > ?from + 30) }
}
`;

/**
 * An editor whose query is checked while it is written.
 * @param {string} text
 * @param {(automaton: import("./api.js").Automaton) => void} compiled
 */
function checkedEditor(text, compiled) {
  const editor = new Editor("Query", text);
  editor.onchange = async () => {
    const typed = editor.text;
    await pause(250);
    if (typed !== editor.text) return;
    try {
      /** @type {Checked} */
      const { warnings, automaton } = await call("check", "POST", typed);
      if (typed === editor.text) editor.mark(warnings);
      compiled(automaton);
    } catch (error) {
      if (error instanceof Refusal && typed === editor.text) editor.mark([error.remark]);
    }
  };
  editor.onchange();
  return editor;
}

export function newQueryPage() {
  const [note, figure, matches] = [new Note(), card("Automaton", false), card("Matches")];
  const name = html("input", { placeholder: "Name", "aria-label": "Name" });
  const editor = checkedEditor(STARTER, (automaton) => figure.content.replaceChildren(drawAutomaton(automaton, [])));
  const start = async () => {
    if (!name.value) throw new Error("Give the query a name.");
    /** @type {{name: string}[]} */
    const others = await call("queries");
    if (others.some((other) => other.name === name.value)) throw new Error("Another query has that name.");
    await call(queryPath(name.value), "PUT", editor.text);
    location.hash = queryPath(name.value);
  };
  editor.onsubmit = () => note.attempt(start);
  figure.content.append(empty("The automaton appears when the query has no errors."));
  matches.content.append(empty("Start the query to see its matches."));
  return [
    header("New query", spacer(), name, note.button("Start", start, "primary")),
    note.root,
    figure.root,
    html("div", { class: "columns" }, editor.root, matches.root),
  ];
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export async function queryPage(name, signal) {
  const path = queryPath(name);
  /** @type {Details} */
  let query = await call(path);
  let following = new AbortController();
  const watch = () => showMatches(query, AbortSignal.any([signal, following.signal]));
  const [note, diagnosis, figure] = [new Note(), new Note(), card("Automaton", false)];
  const [badge, totals] = [html("span"), html("span", { class: "faint" })];
  const editor = checkedEditor(query.text, () => {});
  const columns = html("div", { class: "columns" }, editor.root, watch());
  figure.root.append(diagnosis.root);

  const paint = () => {
    badge.className = `badge ${query.state}`;
    badge.textContent = query.state;
    totals.textContent = `${count(query.matches)} matches · ${count(query.open_runs)} open`;
    toggle.textContent = query.state === "paused" ? "Resume" : "Pause";
    figure.content.replaceChildren(drawAutomaton(query.automaton, query.steps));
    diagnosis.say(query.stopped_by ?? query.diagnosis.join("\n"), query.stopped_by ? "error" : "faint");
  };
  /** @type {(target: string, method: string, body?: string) => Promise<string>} */
  const change = async (target, method, body) => {
    /** @type {{dropped_runs: number}} */
    const { dropped_runs } = await call(target, method, body);
    query = await call(path);
    paint();
    return `Done; ${count(dropped_runs)} open runs were dropped.`;
  };
  const save = async () => {
    const said = await change(path, "PUT", editor.text);
    following.abort();
    following = new AbortController();
    columns.lastChild?.replaceWith(watch());
    return said;
  };
  const remove = async () => {
    if (!confirm(`Remove ${name}? Its matches stay in the archive.`)) return;
    await call(path, "DELETE");
    location.hash = "";
  };
  const toggle = note.button("", () => change(`${path}/${query.state === "paused" ? "resume" : "pause"}`, "POST"));
  editor.onsubmit = () => note.attempt(save);

  (async () => {
    while (!signal.aborted) {
      paint();
      await pause(1000);
      query = await call(path).catch(() => query);
    }
  })();
  const buttons = [note.button("Remove", remove), toggle, note.button("Save", save, "primary")];
  return [header(name, badge, totals, spacer(), ...buttons), note.root, figure.root, columns];
}
