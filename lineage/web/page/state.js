// What the page knows of its workspace, and how that is kept current.

import { workspaceApi } from "./api.js";

const QUICK_MS = 150;
const SLOW_MS = 1500;

export const state = {
  api: null,
  data: null,
  /** The `run` of what is drawn: null for the head, "unfinished", or an id. */
  run: null,
  /** An earlier run that the user chose to look at. */
  visiting: null,
  selected: null,
  editor: null,
  preview: null,
  /** The latest event of each node, while a run goes. */
  live: null,
  busy: false,
  offline: false,
  error: null,
};

const watchers = [];

export function watch(keys, draw) {
  watchers.push({ keys, draw });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) if (keys.some((key) => changed.includes(key))) draw(state);
}

let loads = 0;
let latestLoad;

/** Resolves when the newest of any overlapping loads is drawn. */
export function load() {
  const ticket = ++loads;
  latestLoad = fetchRun().then(
    (found) => (ticket === loads ? update({ ...found, live: null }) : latestLoad),
    (problem) => update(problem.status === 0 ? { offline: true } : { error: problem.message }),
  );
  return latestLoad;
}

async function fetchRun() {
  const { api, visiting } = state;
  const data = await api.get("", { run: visiting });
  if (data.unfinished && !visiting) {
    try {
      return { data: await api.get("", { run: "unfinished" }), run: "unfinished" };
    } catch (problem) {
      if (problem.status !== 404) throw problem; // 404: it finished meanwhile
    }
  }
  return { data, run: visiting };
}

export function visit(run) {
  update({ visiting: run, preview: null });
  return load();
}

/** Sends a change, follows it live, and draws the result. Throws what the server refused. */
export async function change(route, body = {}) {
  if (state.busy) throw new Error("Wait for the run that is going.");
  update({ busy: true, error: null, preview: null, visiting: null });
  pollIn(QUICK_MS / 2);
  try {
    return await state.api.post(route, body);
  } finally {
    await load();
    update({ busy: false, live: null });
  }
}

/** `change`, for a button that has no place of its own for an error. */
export async function act(route, body) {
  try {
    await change(route, body);
    return true;
  } catch (problem) {
    // A failed run has a notice of its own.
    if (!(problem.status === 502 && state.data.unfinished)) update({ error: problem.message });
    return false;
  }
}

let timer;

function pollIn(delay) {
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(poll, delay);
}

async function poll() {
  const before = loads;
  try {
    const activity = await state.api.get("activity");
    update({ offline: false });
    if (before === loads) await follow(activity);
  } catch (problem) {
    update({ offline: problem.status === 0, live: null });
  }
  pollIn(state.busy || state.live ? QUICK_MS : SLOW_MS);
}

async function follow({ running, nodes, head, unfinished }) {
  const { data, live, busy } = state;
  if (running) update({ live: nodes });
  else if (!busy && (live || head !== data?.head || unfinished !== Boolean(data.unfinished))) await load();
}

export async function start(workspace) {
  state.api = workspaceApi(workspace);
  await load();
  pollIn(QUICK_MS);
  document.addEventListener("visibilitychange", () => pollIn(0));
}
