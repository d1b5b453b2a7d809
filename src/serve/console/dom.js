// Builds the page. Data only ever becomes text nodes and attribute values, never markup.

/** @typedef {Node | string} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(text: string) => HTMLElement} */
export const empty = (text) => html("p", { class: "empty" }, text);

/** @type {(title: string, ...controls: Child[]) => HTMLElement} */
export const header = (title, ...controls) => html("header", {}, html("h2", {}, title), ...controls);

export const spacer = () => html("span", { class: "spacer" });

/**
 * A titled box. Its `content` scrolls, and its `hint` stands beside the title.
 * @param {string} title
 * @param {boolean} grows
 */
export function card(title, grows = true) {
  const [hint, content] = [html("span"), html("div", { class: "content" })];
  const root = html("section", { class: grows ? "card grows" : "card" });
  root.append(html("h3", {}, title, hint), content);
  return { root, hint, content };
}

/** @type {(cells: Child[]) => HTMLTableRowElement} */
export const row = (cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell)));

/** @type {(columns: string[], body: HTMLElement) => HTMLElement} */
export const table = (columns, body) =>
  html("table", {}, html("thead", {}, html("tr", {}, ...columns.map((name) => html("th", {}, name)))), body);

/**
 * Lets a row be chosen, by mouse or keyboard.
 * @param {HTMLElement} line
 * @param {() => void} chosen
 */
export function choosable(line, chosen) {
  line.tabIndex = 0;
  line.onkeydown = (event) => void (event.key === "Enter" && line.click());
  line.onclick = () => {
    line.parentElement?.querySelector(".chosen")?.classList.remove("chosen");
    line.classList.add("chosen");
    chosen();
  };
  return line;
}

/** @type {(text: string) => string} */
export const localName = (text) => text.replace(/^https?:\/\/\S*[/#](?=\S)/, "");

/** @type {(value: unknown) => HTMLElement} */
export const cell = (value) => html("span", { title: String(value ?? "") }, localName(String(value ?? "")));

/** @type {(number: number) => string} */
export const count = (number) => number.toLocaleString("en");

/** @type {(time: string) => string} */
export const timeOfDay = (time) => time.replace(/^.*T(\d\d:\d\d:\d\d(\.\d)?).*$/, "$1");

/** A line for the outcome of what the user did. */
export class Note {
  root = html("p", { class: "note", role: "status" });

  /** @type {(text: string, kind?: string) => void} */
  say = (text, kind = "faint") => {
    this.root.className = `note ${kind}`;
    this.root.textContent = text;
  };

  /** @type {(work: () => Promise<string | void>) => Promise<void>} */
  attempt = (work) =>
    work().then(
      (text) => this.say(text ?? ""),
      (/** @type {Error} */ error) => this.say(error.message, "error"),
    );

  /** @type {(label: string, work: () => Promise<string | void>, kind?: string) => HTMLElement} */
  button = (label, work, kind = "") => {
    const button = html("button", { class: kind }, label);
    button.onclick = () => this.attempt(work);
    return button;
  };
}
