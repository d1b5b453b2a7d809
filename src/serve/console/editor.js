// A transparent text area over a highlighted copy of its text.

import { Note, card, html } from "./dom.js";

const TOKEN = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<literal>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\b\d+(?:\.\d+)?\b)/,
    /(?<variable>[?$]\w+)/,
    /(?<iri><[^\s<>]*>|[\w-]*:[\w-]*)/,
    /(?<keyword>\b(?:[A-Z_]{2,}|a)\b|@prefix)/,
    /\w+|\s+|./,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

export class Editor {
  note = new Note();
  /** @type {() => void} */ onchange = () => {};
  /** @type {() => void} Called on Ctrl+Enter. */ onsubmit = () => {};
  /** @type {HTMLElement} */ root;
  #area = html("textarea", { spellcheck: "false", autocapitalize: "off", wrap: "off" });
  #copy = html("pre", { "aria-hidden": "true" });

  /**
   * @param {string} title
   * @param {string} text
   */
  constructor(title, text) {
    const { root, content } = card(title);
    content.append(html("div", { class: "editor" }, this.#copy, this.#area));
    root.append(this.note.root);
    this.root = root;
    this.#area.ariaLabel = title;
    this.#area.oninput = () => {
      this.mark([]);
      this.onchange();
    };
    this.#area.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.onsubmit();
    };
    this.text = text;
  }

  get text() {
    return this.#area.value;
  }

  /** @param {string} text */
  set text(text) {
    this.#area.value = text;
    this.mark([]);
  }

  /**
   * Highlights the text, underlines what the remarks are about, and says them below.
   * @param {import("./api.js").Remark[]} remarks
   */
  mark(remarks) {
    const lines = this.text.split("\n");
    const spans = remarks.map(({ line = 1, column = 1, length = 0 }) => {
      const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")];
      const start = before.join("\n").length;
      return { start, end: start + Math.max(length, 1) };
    });
    const tokens = [...this.text.matchAll(TOKEN)].map(({ 0: text, index, groups = {} }) => {
      const kind = Object.keys(groups).find((name) => groups[name]) ?? "";
      const isFlawed = spans.some(({ start, end }) => index < end && start < index + text.length);
      return html("span", { class: isFlawed ? `${kind} flaw` : kind }, text);
    });
    this.#copy.replaceChildren(...tokens, "\n");
    const said = remarks.map(({ line, error, warning, help }) =>
      [`Line ${line ?? 1}: ${error ?? warning}`, help].filter(Boolean).join("\n"),
    );
    this.note.say(said.join("\n"), remarks[0]?.error ? "error" : "warning");
  }
}
