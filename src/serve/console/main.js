// The side bar, and which page is shown.

import { Refusal, call, pause, queryPath, signIn } from "./api.js";
import { archivePage } from "./archive.js";
import { count, empty, header, html, timeOfDay } from "./dom.js";
import { knowledgePage } from "./knowledge.js";
import { newQueryPage, queryPage } from "./queries.js";
import { rulesPage } from "./rules.js";

/** @typedef {import("./api.js").Status} Status */
/** @typedef {{clock: string | null, accepted: number, late: number, early: number}} Clock */

/** @type {(selector: string, ...children: Node[]) => void} */
const put = (selector, ...children) => document.querySelector(selector)?.replaceChildren(...children);

/** @type {(path: string, signal: AbortSignal) => Promise<Node[]>} */
async function page(path, signal) {
  /** @type {Status[]} */
  const queries = await call("queries");
  if (path.startsWith("queries/")) return queryPage(decodeURIComponent(path.slice("queries/".length)), signal);
  if (path === "archive") return archivePage();
  if (path === "knowledge") return knowledgePage();
  if (path === "rules") return rulesPage();
  if (path === "new") return newQueryPage();
  location.replace(`#${queries.length ? queryPath(queries[0].name) : "new"}`);
  return [];
}

/** @param {Error} error */
function failurePage(error) {
  if (!(error instanceof Refusal && [401, 403].includes(error.status))) return [empty(error.message)];
  const token = html("input", { type: "password", placeholder: "Token", "aria-label": "Token" });
  const form = html("form", {}, token, " ", html("button", { class: "primary" }, "Sign in"));
  form.onsubmit = (event) => {
    event.preventDefault();
    signIn(token.value.trim());
    route();
  };
  return [header("Sign in"), html("p", { class: "faint" }, "This server needs a token that may read all streams."), form];
}

let current = new AbortController();

async function route() {
  current.abort();
  const { signal } = (current = new AbortController());
  markCurrent();
  const content = await page(location.hash.slice(1), signal).catch(failurePage);
  if (!signal.aborted) put("main", ...content);
}

function markCurrent() {
  for (const link of document.querySelectorAll("a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
}

/** @type {Map<string, HTMLElement>} Links are kept, so that a refresh takes away no focus. */
let links = new Map();

/** @param {Status[]} queries */
function listQueries(queries) {
  if (queries.map(({ name }) => name).join() !== [...links.keys()].join()) {
    links = new Map(queries.map(({ name }) => [name, html("a", { href: `#${queryPath(name)}` })]));
    put("#queries", ...links.values());
    markCurrent();
  }
  for (const { name, state, matches } of queries) {
    const dot = html("span", { class: `dot ${state}`, title: state });
    links.get(name)?.replaceChildren(dot, html("span", { class: "name" }, name), html("small", {}, count(matches)));
  }
}

/** @type {(facts: Record<string, string>) => void} */
const report = (facts) =>
  put("#status", ...Object.entries(facts).flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

async function watch() {
  for (let last = { accepted: NaN, at: 0 }; ; await pause(1000)) {
    try {
      listQueries(await call("queries"));
      /** @type {Clock} */
      const { clock, accepted, late, early } = await call("clock");
      const rate = (1000 * (accepted - last.accepted)) / (performance.now() - last.at);
      last = { accepted, at: performance.now() };
      report({
        "Clock (UTC)": timeOfDay(clock ?? "–"),
        Events: count(accepted),
        "Events a second": count(Math.round(rate) || 0),
        "Set aside": count(late + early),
      });
    } catch (error) {
      report({ Server: error instanceof Refusal ? "not signed in" : "out of reach" });
    }
  }
}

addEventListener("hashchange", route);
route();
watch();
