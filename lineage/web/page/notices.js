// What needs attention, above everything else; and the line that sums up the run.

import { button, byId, fillIfChanged, h } from "./dom.js";
import { followsFailure } from "./effects.js";
import { cost, count, dollars, duration, listed, nodeOf, short } from "./format.js";
import { openNode } from "./graph.js";
import { act, discard, isIdle, resume, state, update, visit, watch } from "./state.js";

const MOST_BUTTONS = 3;

const notice = (tone, text, ...buttons) =>
  h("div.notice", { "data-tone": tone }, h("p", {}, text), h("div.actions", {}, buttons));
const openers = (names) => names.slice(0, MOST_BUTTONS).map((name) => button(`Open ${name}`, () => openNode(name)));

function unfinished({ outcome: { failed, why }, outdated }) {
  const mended = outdated?.files.length ? ` Changed since, and read again by Resume: ${listed(outdated.files)}.` : "";
  const others = failed.length > 1 ? ` Also failed: ${listed(failed.slice(1))}.` : "";
  return notice(
    "failed",
    `The run did not finish. ${failed.length ? why[failed[0]] + others : "What it has made so far is kept."}${mended}`,
    openers(failed.slice(0, 1)),
    button("Resume", resume, { class: "primary" }),
    button("Discard", discard),
  );
}

function waiting(questions) {
  const text = `The run waits for a person to answer ${count(questions.length, "question")}.`;
  return notice("executed", text, button("Discard", discard));
}

function letPass({ failed, why }) {
  const others = failed.length > 1 ? ` Also failed: ${listed(failed.slice(1))}.` : "";
  const text = `The run went on without ${count(failed.length, "result")}. ${why[failed[0]]}${others}`;
  return notice("failed", text, openers(failed), button("Try the failed again", resume));
}

function outOfDate({ outdated, outcome }) {
  const failed = new Set(outcome.failed);
  const names = outdated?.will_run.filter((name) => !failed.has(name)) ?? [];
  if (!names.length) return null;
  const { files, may_run, cost } = outdated;
  const sentences = [
    files.length > 0 && `Changed on disk: ${listed(files)}.`,
    `Out of date: ${listed(names)}.`,
    may_run.length > 0 && `May follow: ${listed(may_run)}.`,
    cost === null ? "The cost is not known." : Number(cost) > 0 && `About ${dollars(cost)}, if all of these run.`,
  ];
  return notice("will", sentences.filter(Boolean).join(" "), button("Bring up to date", () => act("run"), { class: "primary" }));
}

function conflicts({ outcome, dialogue }) {
  const held = new Set(["executed", "reused", "skipped", "pinned", "failed"].flatMap((status) => outcome[status]));
  const isOrphan = (name) => name !== nodeOf(name) && !held.has(name);
  const isOldReading = (name) => dialogue && nodeOf(name) === "parse" && outcome.reused.includes(name);
  const names = outcome.conflicts;
  const release = (node) => button(`Release ${node}`, () => act("unpin", { node }));
  const isPin = (name) => outcome.pinned.includes(name) || Object.hasOwn(outcome.clashes, name);
  const places = Object.hasOwn(outcome.clashes, names[0]) && count(outcome.clashes[names[0]].length, "place");
  const clash = places && `${names[0]}: your hand edit and the new result both changed ${places}.`;
  const what = names.length > 1 ? `In conflict: ${listed(names)}.` : clash || (outcome.why[names[0]] ?? `${names[0]} is in conflict.`);
  return notice(
    "conflict",
    what + (names.some(isPin) ? " Your version stands. Open the node to keep it, change it or release it." : ""),
    openers(names.filter((name) => !isOrphan(name))),
    names.filter(isOrphan).slice(0, MOST_BUTTONS).map(release),
    names.some(isOldReading) && button("Read the turns again", () => act("reparse")),
  );
}

function effects(all, status, text, ...buttons) {
  const nodes = [...new Set(all.filter((effect) => effect.status === status).map((effect) => effect.node))];
  return nodes.length > 0 && notice("executed", `${text}: ${listed(nodes)}.`, openers(nodes), buttons);
}

function aboutTheRun({ data, visiting, busy, live }) {
  if (visiting) {
    const text = `This is run ${short(visiting)}, from the history. It cannot be changed.`;
    return notice("running", text, button("Back to the latest", () => visit(null)));
  }
  const { outcome } = data;
  if (live || data.activity.running) return null;
  if (data.unfinished) return !busy && (data.questions.length && !outcome.failed.length ? waiting(data.questions) : unfinished(data));
  return [
    outOfDate(data),
    outcome.failed.length > 0 && letPass(outcome),
    outcome.conflicts.length > 0 && conflicts(data),
    effects(outcome.effects.filter((each) => !followsFailure(each)), "waiting", "Waiting for your approval"),
    effects(outcome.effects.filter(followsFailure), "waiting", "Removals wait for a failed node", button("Try again", () => act("resume"))),
    effects(outcome.effects, "unknown", "Cut off in mid-call, and waiting to be settled"),
    effects(outcome.effects, "pending", "Not applied yet", button("Try again", () => act("resume"))),
  ];
}

function summary({ data, busy, live, preview, run, visiting, offline }) {
  if (live && offline && !visiting) return [h("strong", {}, "Out of touch."), " A run was going when the server last answered."];
  if ((busy || live) && !visiting) return h("strong", {}, "Running…");
  if (preview) return [h("strong", {}, "Preview"), " Nothing runs until you apply it."];
  const { run: id, executed, usage, saved } = data.outcome;
  if (!id && !run) return data.dialogue ? "Say something to start." : "Press Run to start.";
  if (isIdle()) return [h("strong", {}, "Nothing ran."), ` Run ${short(id)} is up to date.`];
  const paid = usage.calls ? ` (${cost(usage)})` : "";
  if (!id && data.questions.length) return [h("strong", {}, "Waiting for an answer"), paid];
  if (!id) return [h("strong", {}, "Unfinished run"), `${paid} ${count(saved.nodes, "result")} kept, for Resume to reuse`];
  const savings = saved.calls ? cost(saved) : duration(saved.seconds);
  return [
    h("strong", { title: id }, `Run ${short(id)}`),
    ` ${count(executed.length, "step")} ran${paid}`,
    saved.nodes > 0 ? `; reusing ${saved.nodes.toLocaleString("en")} saved ${savings}` : saved.calls > 0 && `; saved ${savings}`,
  ];
}

watch(["data", "busy", "live", "preview", "offline", "error", "idle"], () => {
  const { data, offline, error } = state;
  fillIfChanged(byId("notices"), [
    offline && notice("failed", "The server does not answer. The page keeps trying."),
    data?.activity.code.error && notice("failed", `The code does not load, so nothing can run. ${data.activity.code.error}`),
    error && !error.startsWith("The code does not load") && notice("failed", error, button("Dismiss", () => update({ error: null }))),
    data && aboutTheRun(state),
  ]);
  if (data) fillIfChanged(byId("summary"), summary(state));
});
