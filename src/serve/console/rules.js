// The page for trying rules on sample data.

import { call } from "./api.js";
import { Note, card, choosable, count, empty, header, html, row, spacer } from "./dom.js";
import { Editor } from "./editor.js";

const draft = {
  syntax: "sparql",
  data: `PREFIX : <http://example.org/plant/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

:OilTemperature rdfs:subClassOf :Temperature .
:Overheating rdfs:subClassOf :Fault .
:press :limit 85 .

:reading a :OilTemperature ; :machine :press ; :celsius 91 .
`,
  rules: `PREFIX : <http://example.org/plant/>

CONSTRUCT { ?obs a :Overheating }
WHERE {
  ?obs a :Temperature ; :machine ?machine ; :celsius ?t .
  ?machine :limit ?limit
  FILTER(?t > ?limit)
}
`,
};

export function rulesPage() {
  const [data, rules] = [new Editor("Data, in Turtle", draft.data), new Editor("Rules", draft.rules)];
  const [note, inferences, derivation] = [new Note(), card("Inferred"), card("Derivation")];
  const options = ["SPARQL", "SHACL", "N3"].map((name) => html("option", { value: name.toLowerCase() }, name));
  const syntax = html("select", { "aria-label": "Syntax of the rules" }, ...options);
  syntax.value = draft.syntax;
  const infer = async () => {
    /** @type {{count: number, inferred: {triple: string, why: string}[]}} */
    const answer = await call("infer", "POST", JSON.stringify(draft));
    const lines = answer.inferred.map(({ triple, why }) =>
      choosable(row([triple]), () => derivation.content.replaceChildren(html("pre", { class: "derivation" }, why))),
    );
    inferences.content.replaceChildren(html("table", {}, html("tbody", {}, ...lines)));
    inferences.hint.textContent = `${count(lines.length)} of ${count(answer.count)} triples`;
    derivation.content.replaceChildren(empty("Choose a triple to see how it follows."));
  };
  const remember = () => void Object.assign(draft, { data: data.text, rules: rules.text, syntax: syntax.value });
  data.onchange = rules.onchange = syntax.onchange = remember;
  data.onsubmit = rules.onsubmit = () => note.attempt(infer);
  note.attempt(infer);
  const stacks = [[data, rules], [inferences, derivation]].map((parts) =>
    html("div", { class: "stack" }, ...parts.map((part) => part.root)),
  );
  return [
    header("Try rules", spacer(), syntax, note.button("Infer", infer, "primary")),
    note.root,
    html("div", { class: "columns" }, ...stacks),
  ];
}
