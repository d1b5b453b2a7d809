// The page for the numbers in the knowledge, which queries read as thresholds.

import { sparql } from "./api.js";
import { Note, card, cell, empty, header, html, row, table } from "./dom.js";

/** @typedef {import("./api.js").Term} Term */

const SHOWN = 500;
const NUMBERS = `SELECT ?s ?p ?o { GRAPH fyke:knowledge { ?s ?p ?o } FILTER(isIRI(?s) && isNumeric(?o)) }
  ORDER BY ?s ?p LIMIT ${SHOWN}`;

export async function knowledgePage() {
  const [note, numbers] = [new Note(), card("Numbers in the knowledge")];
  const load = async () => {
    /** @type {{results: {bindings: Record<string, Term>[]}}} */
    const { results: { bindings } } = await (await sparql("query", NUMBERS)).json();
    const list = table(["subject", "property", "value"], html("tbody", {}, ...bindings.map(line)));
    numbers.content.replaceChildren(bindings.length ? list : empty("The knowledge has no numbers."));
    numbers.hint.textContent = bindings.length === SHOWN ? `the first ${SHOWN}` : "the next event sees a change";
  };
  /** @type {(triple: Record<string, Term>) => HTMLElement} */
  const line = ({ s, p, o }) => {
    const input = html("input", { type: "number", step: "any", value: o.value, "aria-label": `${s.value} ${p.value}` });
    const set = note.button("Set", async () => {
      if (!Number.isFinite(input.valueAsNumber)) throw new Error("That is not a number.");
      const [about, old] = [`<${s.value}> <${p.value}>`, `${JSON.stringify(o.value)}^^<${o.datatype}>`];
      const update = `DELETE { ${about} ${old} } INSERT { ${about} ${input.value} } WHERE { ${about} ${old} }`;
      /** @type {{inserted: number}} */
      const { inserted } = await (await sparql("update", update)).json();
      await load();
      return inserted ? `Set to ${input.value}.` : "Nothing was changed.";
    });
    input.onkeydown = (event) => void (event.key === "Enter" && set.click());
    return row([cell(s.value), cell(p.value), html("span", {}, input, set)]);
  };
  await load();
  return [header("Thresholds", note.root), numbers.root];
}
