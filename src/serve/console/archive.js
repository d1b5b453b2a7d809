// The page for SPARQL over the archive.

import { sparql } from "./api.js";
import { drawChart } from "./chart.js";
import { card, cell, count, empty, header, html, row, spacer, table } from "./dom.js";
import { Editor } from "./editor.js";

const SHOWN = 1000;

let draft = `# The numbers in the events of the last two minutes.
# A column of times and one of numbers make a chart.
SELECT ?time ?source ?value WHERE {
  ?event fyke:end ?time .
  FILTER(?time > NOW() - 2 MINUTES)
  FILTER NOT EXISTS { ?event a fyke:Match }
  GRAPH ?event {
    ?it ?property ?value FILTER(isNumeric(?value))
    OPTIONAL { ?it ?link ?source
      FILTER(isIRI(?source) && !CONTAINS(STR(?link), "#type")) }
  }
}
ORDER BY DESC(?time) LIMIT 1000
`;

export function archivePage() {
  const [editor, answer, chart] = [new Editor("SPARQL", draft), card("Answer"), card("Over time", false)];
  /** @type {(content: Element, hint?: string, figure?: Element[]) => void} */
  const show = (content, hint = "", figure = []) => {
    answer.content.replaceChildren(content);
    answer.hint.textContent = hint;
    chart.content.replaceChildren(...figure);
    chart.root.hidden = figure.length === 0;
  };
  const run = async () => {
    const response = await sparql("query", editor.text);
    if (!response.headers.get("Content-Type")?.includes("json")) {
      return show(html("pre", { class: "derivation" }, await response.text()));
    }
    /** @type {import("./api.js").Rows | {boolean: boolean}} */
    const found = await response.json();
    if ("boolean" in found) return show(empty(found.boolean ? "Yes" : "No"));
    const [{ vars }, { bindings }] = [found.head, found.results];
    const lines = bindings.slice(0, SHOWN).map((values) => row(vars.map((name) => cell(values[name]?.value))));
    const hint = `${count(bindings.length)} rows${bindings.length > SHOWN ? `, of which ${count(SHOWN)} are shown` : ""}`;
    show(table(vars, html("tbody", {}, ...lines)), hint, drawChart(found));
  };
  editor.onchange = () => void (draft = editor.text);
  editor.onsubmit = () => editor.note.attempt(run);
  show(empty("Run the query to see its answer."));
  return [
    header("Archive", spacer(), editor.note.button("Run", run, "primary")),
    html("div", { class: "columns" }, editor.root, answer.root),
    chart.root,
  ];
}
