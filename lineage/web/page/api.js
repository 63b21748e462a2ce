// Requests to the JSON API.

import { askForToken, token } from "./token.js";

export class Problem extends Error {
  /** A `status` of 0 means that no answer came. */
  constructor(status, message, isStop = false) {
    super(message);
    this.isStop = isStop;
    this.status = status;
  }
}

/** JSON that is sent as typed: JavaScript would round long integers, turn 1.0 into 1, and reorder keys. */
export class TypedJson {
  constructor(text) {
    try {
      JSON.parse(text);
    } catch (error) {
      throw new Error(`This is not JSON: ${error.message}`);
    }
    this.text = text;
  }
}

/** The request was taken, and its run then failed or was stopped. */
export const endedInRun = (problem) => problem.status === 502 || problem.isStop;

function encoded(value) {
  if (value instanceof TypedJson) return value.text;
  if (Array.isArray(value)) return `[${value.map(encoded)}]`;
  if (value?.constructor !== Object) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}:${encoded(each)}`)}}`;
}

/** With `hear`, the answer is a stream of events. EventSource could not send the token. */
async function request(path, { headers, ...options } = {}, hear = null) {
  for (;;) {
    const sent = token();
    let response, text;
    try {
      const authorization = sent && { Authorization: `Bearer ${sent}` };
      response = await fetch(`/api/workspaces${path}`, { ...options, headers: { ...headers, ...authorization } });
      if (hear && response.ok) return await readEvents(response.body, hear);
      text = await response.text();
    } catch {
      throw new Problem(0, "The server does not answer. Is lineage serve still running?");
    }
    if (response.ok) return JSON.parse(text);
    if (response.status !== 401) {
      const isJson = response.headers.get("content-type")?.includes("json");
      const { error, stopped } = isJson ? JSON.parse(text) : {};
      throw new Problem(response.status, error || `The server answered ${response.status}.`, stopped);
    }
    if (sent === token()) await askForToken();
  }
}

/** Each event stands for all before it, so of those that come together only the last is heard. */
async function readEvents(body, hear) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const events = (rest + part.value).split("\n\n");
    rest = events.pop();
    if (events.length) queueMicrotask(() => hear(JSON.parse(events.at(-1).slice("data:".length))));
  }
}

export const listWorkspaces = () => request("");

// crypto.randomUUID exists only on https and loopback.
const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export function workspaceApi(name) {
  const root = `/${encodeURIComponent(name)}`;
  let unanswered = null;
  const send = (route, body, headers) =>
    request(`${root}/${route}`, { method: "POST", body, headers: { "Content-Type": "application/json", ...headers } });
  return {
    get(route, query = {}) {
      const given = new URLSearchParams(
        Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each])),
      );
      return request(`${root}${route && `/${route}`}?${given}`);
    },
    follow: (hear, signal) => request(`${root}/activity`, { signal, headers: { Accept: "text/event-stream" } }, hear),
    stop: (id) => send("stop", encoded({ id })),
    preview: (route, fields) => send(`preview/${route}`, encoded(fields)),
    /** The lost request is known to have arrived, so the same one again is meant as a new one. */
    forgetUnanswered: () => (unanswered = null),
    /** A request whose answer was lost keeps its key, so sending it again adds no second turn. */
    async post(route, fields) {
      const body = encoded(fields);
      const key = unanswered?.request === route + body ? unanswered.key : newKey();
      unanswered = null;
      try {
        return await send(route, body, { "Idempotency-Key": key });
      } catch (problem) {
        if (problem.status === 0) unanswered = { request: route + body, key };
        throw problem;
      }
    },
  };
}
