// The server's HTTP API.

/** @typedef {{error?: string, warning?: string, help?: string | null, line?: number, column?: number, length?: number}} Remark */
/** @typedef {{name: string, fitted: number, awaited: number}} Step */
/** @typedef {{from: number, to: number, label: string}} Edge */
/** @typedef {{nodes: {name: string, note: string, final: boolean}[], edges: Edge[]}} Automaton */
/** @typedef {{name: string, state: string, stopped_by: string | null, matches: number, open_runs: number, steps: Step[], diagnosis: string[]}} Status */
/** @typedef {Status & {text: string, columns: string[] | null, automaton: Automaton, last_id: number}} Details */
/** @typedef {{match: string, end: string, rows: Record<string, unknown>[]}} Match */
/** @typedef {{type: string, value: string, datatype?: string}} Term */
/** @typedef {{head: {vars: string[]}, results: {bindings: Record<string, Term | undefined>[]}}} Rows */

export class Refusal extends Error {
  /** @type {number} */ status;
  /** @type {Remark} */ remark;

  /**
   * @param {number} status
   * @param {Remark} remark
   */
  constructor(status, remark) {
    super([remark.error, remark.help].filter(Boolean).join("\n"));
    this.status = status;
    this.remark = remark;
  }
}

/** @type {(token: string) => void} */
export const signIn = (token) => sessionStorage.setItem("token", token);

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} options
 */
export async function send(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  const remark = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(response.status, remark);
}

/**
 * @template T
 * @param {string} path
 * @param {string} method
 * @param {string} [body]
 * @returns {Promise<T>}
 */
export const call = async (path, method = "GET", body = undefined) =>
  (await send(path, { method, body })).json();

/** @type {(kind: "query" | "update", text: string) => Promise<Response>} */
export const sparql = (kind, text) =>
  send("sparql", { method: "POST", body: text, headers: { "Content-Type": `application/sparql-${kind}` } });

/** @type {(name: string) => string} */
export const queryPath = (name) => `queries/${encodeURIComponent(name)}`;

/** @type {(milliseconds: number) => Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Follows a query's results, across restarts of the server. `EventSource` could send no token.
 * @param {string} name
 * @param {number} after
 * @param {AbortSignal} signal
 * @param {(id: number, data: string) => void} each
 */
export async function follow(name, after, signal, each) {
  for (; !signal.aborted; await pause(1000)) {
    try {
      const response = await send(`${queryPath(name)}/results?after=${after}`, { signal });
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
        const events = (unfinished + part.value).split("\n\n");
        unfinished = events.pop() ?? "";
        for (const event of events) {
          const [, id, data] = /^id: (\d+)\ndata: (.*)$/s.exec(event) ?? [];
          if (data) each((after = Number(id)), data);
        }
      }
    } catch {
      // The side bar says when the server is out of reach.
    }
  }
}
