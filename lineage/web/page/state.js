// What the page knows of its workspace, and how that is kept current.

import { endedInRun, workspaceApi } from "./api.js";

const SECOND_LOOK_MS = 300;
const RECONNECT_MS = 1500;

export const state = {
  api: null,
  data: null,
  /** The `run` of what is drawn: null for the head, "unfinished", or an id. */
  run: null,
  /** An earlier run that the user chose to look at. */
  visiting: null,
  /** The included pipelines that are drawn as one box. */
  folded: [],
  selected: null,
  editor: null,
  preview: null,
  /** The workspace's activity, while a run goes in any process. */
  live: null,
  /** The head, if the last Run left it as it was and executed nothing. */
  idle: null,
  busy: false,
  offline: false,
  error: null,
};

export const isIdle = () => Boolean(state.idle) && state.idle === state.data.outcome.run && !state.data.outdated?.will_run.length;

/** An unfinished run at rest. The store does not say which of its results were executed, so all are "kept". */
export const isHalted = () => state.run === "unfinished" && !state.live;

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
let loading = false;
let latestLoad;

/** Resolves when the newest of any overlapping loads is drawn. */
export function load() {
  const ticket = ++loads;
  function show(found) {
    if (ticket !== loads) return latestLoad;
    const { activity } = found.data;
    loading = false;
    update({ ...found, live: activity.running ? (heard?.running ? heard : activity) : null });
    lookAgainSoon();
  }
  function fail(problem) {
    if (ticket === loads) loading = false;
    update(problem.status === 0 ? { offline: true } : { error: problem.message });
  }
  loading = true;
  latestLoad = fetchRun().then(show, fail);
  return latestLoad;
}

async function fetchRun() {
  const { api, visiting, folded } = state;
  const data = await api.get("", { run: visiting ?? "latest", folded });
  return { data, run: visiting ?? (data.unfinished ? "unfinished" : null) };
}

export function visit(run) {
  update({ visiting: run, preview: null });
  return load();
}

export function toggleFold(group) {
  const others = state.folded.filter((each) => each !== group);
  update({ folded: others.length < state.folded.length ? others : [...others, group] });
  return load();
}

/** Sends a change, follows it live, and draws the result. Throws what the server refused. */
export async function change(route, body = {}) {
  if (state.busy) throw new Error("Wait for the run that is going.");
  const { head, unfinished } = state.data;
  let idle = null;
  update({ busy: true, error: null, preview: null, visiting: null, idle });
  try {
    const answer = await state.api.post(route, body);
    if (["run", "edit"].includes(route) && !unfinished && answer.run === head && !answer.executed.length) idle = head;
    return answer;
  } finally {
    await load();
    update({ busy: false, idle });
  }
}

/** `change`, for a button that has no place of its own for an error. A second click does nothing. */
export async function act(route, body) {
  if (state.busy) return false;
  try {
    await change(route, body);
    return true;
  } catch (problem) {
    // A run that failed or was stopped has a notice of its own.
    if (!(endedInRun(problem) && state.data.unfinished)) update({ error: problem.message });
    return false;
  }
}

/** Never takes back a run that has finished since the page was drawn. */
export const discard = () => act("undo", { unfinished: true });

/** Only a run reads a file again, and one may have been mended since the page was drawn. */
export async function resume() {
  if (state.busy) return false;
  update({ busy: true });
  await load();
  update({ busy: false });
  const { files = [], targets } = state.data.outdated ?? {};
  return files.length ? act("run", { targets }) : act("resume");
}

let heard = null;
let following = null;
let secondLook;

const gist = (activity) => activity && [activity.revision, activity.running, activity.code.version].join();
const isBehind = () => heard && gist(heard) !== gist(state.data?.activity);

function hear(activity) {
  // A server that is back may have other code under the same version.
  const isBack = state.offline;
  heard = activity;
  update({ offline: false, ...(activity.running && { live: activity }) });
  if (isBack || (isBehind() && !loading && (activity.running || !state.busy))) load();
}

/** The stream and the last load disagree. Either may be the older, so the stream gets a moment first. */
function lookAgainSoon() {
  clearTimeout(secondLook);
  if (isBehind()) secondLook = setTimeout(() => isBehind() && !loading && load(), SECOND_LOOK_MS);
}

/** A hidden tab lets go, since a browser allows one server only a few connections. */
async function follow() {
  following?.abort();
  heard = null;
  const { signal } = (following = new AbortController());
  while (!document.hidden && !signal.aborted) {
    const soonest = new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    try {
      await state.api.follow(hear, signal);
    } catch (problem) {
      if (signal.aborted) return;
      heard = null;
      // A run may outlast the server, so it stays as last heard of.
      update(problem.status === 0 ? { offline: true } : { error: problem.message, live: null });
    }
    await soonest;
  }
}

export async function start(workspace) {
  state.api = workspaceApi(workspace);
  await load();
  follow();
  document.addEventListener("visibilitychange", follow);
}
