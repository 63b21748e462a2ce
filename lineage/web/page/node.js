// The panel of the selected node.

import { button, byId, fill, focusKey, h, isComposing } from "./dom.js";
import { effectList } from "./effects.js";
import { STATUSES, badge, callFacts, cost, count, duration, nodeOf, short, wordDiff } from "./format.js";
import { goingPanel, stageOf } from "./going.js";
import { focusNode, openNode } from "./graph.js";
import { leavesOf } from "./marks.js";
import { keepPin, pinForm } from "./pin.js";
import { changeList, clashList, observedList, sampleTable } from "./results.js";
import { act, isHalted, state, update, watch } from "./state.js";
import { forgetTyped } from "./unsent.js";

const panel = byId("node");
const body = h("div.scroll");
const heading = h("header");
let detail = null;
/** By node, the open form of a pin. It waits there while other nodes or runs are shown. */
const pinForms = new Map();
let requests = 0;

const pinning = () => (state.visiting ? null : pinForms.get(detail.name));
const isAsking = (name) => !state.visiting && state.data.questions.some(({ node }) => node === name);
const isKept = (status) => status === "reused" && isHalted();
const statusBadge = (status) => (isKept(status) ? badge(status, "✓ kept") : badge(status));
const section = (title, ...content) => h("section", { "aria-label": title }, h("h3", {}, title), content);
const link = (name) => button(name, () => openNode(name), { class: "link" });
const hash = (value) => h("code", { title: value }, short(value));

/** In an unfinished run, why it ran or was reused would be the head's story. */
function reason({ name, digest, why: whole, clashes, status, items }) {
  if (isAsking(name)) return h("p.why", {}, `${name} waits for your answer, and then carries on from its saved calls.`);
  // The clashes have a section of their own.
  const own = clashes.length ? whole.replace(/, and is in conflict[^]*/, ".") : whole;
  const why = isKept(status) ? `${name} is kept until the run goes on.` : items && isHalted() ? own.replace(/ reused\b/, " kept") : own;
  const { outdated, unfinished } = state.data;
  const isAmong = (names) => (digest || status === "skipped") && names?.some((each) => [each, nodeOf(each)].includes(name) || each === nodeOf(name));
  const mark = isAmong(outdated?.will_run) ? badge("will", "out of date") : isAmong(outdated?.may_run) && badge("may", "may change");
  const isOld = mark && unfinished && (digest || isAmong(outdated.will_run));
  return [mark && h("p.why", {}, mark, digest && " This is its last result."), !isOld && h("p.why", {}, why)];
}

function close() {
  const name = state.selected;
  update({ selected: null });
  focusNode(name);
}

function openPin() {
  const { name } = detail;
  pinForms.set(name, pinForm(() => detail, () => closePin(name)));
  draw();
  pinning().querySelector("textarea").focus();
}

function closePin(name) {
  forgetTyped(pinForms.get(name));
  pinForms.delete(name);
  if (detail?.name !== name) return;
  draw();
  focusKey("Pin", panel);
}

function actions({ name, is_input, has_pin, items, status, conflict, editable, is_text, is_merged }) {
  if (is_input || state.visiting || state.live) return null;
  const canKeep = conflict && (status === "pinned" || is_merged) && Boolean(editable || is_text);
  const isMade = status === "executed" || status === "reused";
  return h(
    "div.actions",
    {},
    canKeep && button("Keep mine", () => keepPin(detail), { class: "primary", title: "Settle the conflict with your version" }),
    !items && button("Pin", openPin, { title: "Use a value of your own" }),
    has_pin && button("Release", () => act("unpin", { node: name }), { title: "Go back to the node's own result" }),
    isMade && button("Reroll", () => act("reroll", { node: name }), { title: "Take a fresh sample" }),
  );
}

function entry(call) {
  const { parts, repeated } = call;
  return h(
    "details",
    {},
    h("summary", {}, callFacts(call)),
    repeated > 0 && h("p.muted", {}, `${count(repeated, "message")} from above`),
    parts.map(([title, text]) => [h("h4", {}, title), h("pre", {}, text)]),
  );
}

function record({ identity, digest, parents, reads, usage, saved, seconds, is_input, status }) {
  const row = (term, ...value) => [h("dt", {}, term), h("dd", {}, value)];
  const parent = ({ name, identity }) => h("div", {}, link(name), " ", identity && hash(identity));
  const fields = Object.values(reads).filter((read) => !parents.some(({ name }) => name === read));
  return h(
    "dl",
    {},
    identity && [row("Identity", hash(identity)), row("Digest", hash(digest))],
    parents.length > 0 && row("Parents", parents.map(parent)),
    fields.length > 0 && row("Reads", h("code", {}, fields.join(", "))),
    !is_input && status !== "skipped" && [
      row("Time", duration(seconds), status === "reused" && ", when it was made"),
      row("Model", usage.calls ? `${cost(usage)} (${usage.input_tokens} in, ${usage.output_tokens} out)` : "no calls"),
      saved.calls > 0 && row("Saved", cost(saved)),
    ],
  );
}

function content() {
  const { name, items, effects, digest, text, is_cut, diff, trace, clashes, revision, observed, sample } = detail;
  const repeatsRevision = JSON.stringify(diff) === JSON.stringify(revision?.diff);
  const isToCome = !digest && state.run === "unfinished";
  const item = (each) => h("li.line", {}, link(each.name), statusBadge(each.conflict ? "conflict" : each.status));
  const unchanged = diff ? "The same as in the run before." : "The run before had no value for it.";
  return [
    nodeOf(name) !== name && h("p.muted", {}, "An item of ", link(nodeOf(name))),
    reason(detail),
    pinning() ?? actions(detail),
    digest && clashes.length > 0 && section("Changed on both sides", clashList(clashes)),
    effects.length > 0 && section("Effects", effectList(detail)),
    items && section(count(items.length, "item"), h("ul.items", {}, items.map(item))),
    revision &&
      section(
        `Revision ${revision.number}`,
        changeList(revision.changes),
        revision.diff.changed ? [h("p.muted", {}, "What it changed for that:"), wordDiff(revision.diff.pieces)] : h("p.muted", {}, "It changed nothing for that."),
      ),
    diff?.changed && !repeatsRevision && !isToCome && section("Change from the run before", wordDiff(diff.pieces)),
    digest &&
      section(
        "Artifact",
        h("pre.artifact", {}, text),
        sample && sampleTable(sample),
        is_cut && h("p.muted", {}, "This is only its start. lineage show prints all of it."),
        !diff?.changed && h("p.muted", {}, unchanged),
      ),
    observed.length > 0 && section("Files and variables", observedList(observed)),
    trace.length > 0 && section("Calls and steps", trace.map(entry)),
    section("Record", record(detail)),
  ];
}

function draw() {
  const { name, status, conflict, is_input, items, absent, stage } = detail;
  const kind = stage ? stage : is_input ? "input" : items ? "fan-out" : isAsking(name) ? "waiting" : STATUSES[status] && status;
  fill(heading, () => [
    h("div.title", {}, h("h2", {}, name), kind && statusBadge(kind), conflict && badge("conflict")),
    button("✕", close, { class: "quiet", "aria-label": "Close the node" }),
  ]);
  fill(body, () => (stage ? goingPanel(name) : absent ? [h("p.muted", {}, absent), pinning()] : content()));
}

async function fetchDetail({ api, data, run, selected, live, visiting }) {
  if (stageOf(selected)) return { name: selected, stage: stageOf(selected) };
  const drawn = data.graph.nodes.find((node) => node.name === selected);
  if (!run && !data.head && !live) return { name: selected, absent: "Nothing has run yet.", is_input: drawn?.kind === "input" };
  try {
    const found = await api.get("node", { node: selected, run: visiting ?? "latest", if_any: true });
    if (found.name) return found;
    if (live && !visiting) return { name: selected, absent: "The run that is going has saved no result for it yet.", isEarly: true };
    const isAhead = run === "unfinished" && leavesOf(data.graph).some((node) => node.name === nodeOf(selected));
    return { name: selected, absent: isAhead ? "The run ended before this had its result." : "It is no part of this run." };
  } catch (problem) {
    return { name: selected, absent: problem.message, isEarly: Boolean(live) };
  }
}

/** While a run goes, the node is fetched again only when it has moved on. */
const momentOf = ({ selected, live }) =>
  [Boolean(live), live?.nodes[selected], live?.nodes[nodeOf(selected ?? "")], stageOf(selected), detail?.isEarly && live?.saves].join();
let moment = null;

watch(["selected", "data"], refresh);
watch(["live"], () => momentOf(state) === moment || refresh());

async function refresh() {
  const ticket = ++requests;
  moment = momentOf(state);
  const found = state.selected === null ? null : await fetchDetail(state);
  if (ticket !== requests) return;
  const isNew = found?.name !== detail?.name;
  const hadFocus = panel.contains(document.activeElement);
  detail = found;
  panel.hidden = !found;
  if (!found) return;
  draw();
  if (isNew) body.scrollTop = 0;
  if (isNew) heading.scrollIntoView({ block: "nearest" });
  if (hadFocus && !panel.contains(document.activeElement)) body.focus({ preventScroll: true });
  // The save that it lacked may have come while it asked.
  if (momentOf(state) !== moment) refresh();
}

body.tabIndex = 0;
panel.append(heading, body);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || state.selected === null || isComposing(event)) return;
  if (event.target.closest(".editor")) closePin(detail.name);
  else if (!event.target.closest("dialog, input, textarea, select")) close();
});
