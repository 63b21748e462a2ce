// The panel of the selected node.

import { button, byId, fill, focusKey, h, isComposing } from "./dom.js";
import { effectList } from "./effects.js";
import { STATUSES, badge, cost, count, dollars, duration, nodeOf, short, wordDiff } from "./format.js";
import { focusNode, openNode } from "./graph.js";
import { pinForm } from "./pin.js";
import { act, state, update, watch } from "./state.js";

const panel = byId("node");
const body = h("div.scroll");
const heading = h("header");
let detail = null;
let pinning = null;
let requests = 0;

const section = (title, ...content) => h("section", { "aria-label": title }, h("h3", {}, title), content);
const link = (name) => button(name, () => openNode(name), { class: "link" });
const hash = (value) => h("code", { title: value }, short(value));

function close() {
  const name = state.selected;
  update({ selected: null });
  focusNode(name);
}

function setPinning(form) {
  pinning = form;
  draw();
  if (form) form.querySelector("textarea").focus();
  else focusKey("Pin", panel);
}

function actions({ name, is_input, has_pin, items, status }) {
  if (is_input || state.visiting) return null;
  const isMade = status === "executed" || status === "reused";
  return h(
    "div.actions",
    {},
    !items && button("Pin", () => setPinning(pinForm(detail, () => setPinning(null))), { title: "Use a value of your own" }),
    has_pin && button("Release", () => act("unpin", { node: name }), { title: "Go back to the node's own result" }),
    isMade && button("Reroll", () => act("reroll", { node: name }), { title: "Take a fresh sample" }),
  );
}

function entry({ kind, model, name, parts, repeated, input_tokens, output_tokens, seconds, cost, saved, error }) {
  const isCall = kind === "call";
  const facts = [
    isCall ? model || "model" : `${kind} ${name}`,
    isCall && `${input_tokens} in, ${output_tokens} out`,
    isCall && cost !== null && dollars(cost),
    saved ? `saved, not ${isCall ? "paid" : "run"} again` : duration(seconds),
    error && "failed",
  ];
  return h(
    "details",
    {},
    h("summary", {}, facts.filter(Boolean).join(" · ")),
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
  const { name, why, items, effects, digest, text, is_cut, diff, trace } = detail;
  const item = (each) => h("li.line", {}, link(each.name), badge(each.conflict ? "conflict" : each.status));
  const unchanged = diff ? "The same as in the run before." : "The run before had no value for it.";
  return [
    nodeOf(name) !== name && h("p.muted", {}, "An item of ", link(nodeOf(name))),
    h("p.why", {}, why),
    pinning ?? actions(detail),
    effects.length > 0 && section("Effects", effectList(detail)),
    items && section(count(items.length, "item"), h("ul.items", {}, items.map(item))),
    diff?.changed && section("Change from the run before", wordDiff(diff.pieces)),
    digest &&
      section(
        "Artifact",
        h("pre.artifact", {}, text),
        is_cut && h("p.muted", {}, "This is only its start. lineage show prints all of it."),
        !diff?.changed && h("p.muted", {}, unchanged),
      ),
    section("Record", record(detail)),
    trace.length > 0 && section("Calls and steps", trace.map(entry)),
  ];
}

function draw() {
  const { name, status, conflict, is_input, items, absent } = detail;
  const kind = is_input ? "input" : items ? "fan-out" : STATUSES[status] && status;
  fill(heading, () => [
    h("div.title", {}, h("h2", {}, name), kind && badge(kind), conflict && badge("conflict")),
    button("✕", close, { class: "quiet", "aria-label": "Close the node" }),
  ]);
  fill(body, () => (absent ? [h("p.muted", {}, absent), pinning] : content()));
}

async function fetchDetail({ api, data, run, selected }) {
  const drawn = data.graph.nodes.find((node) => node.name === selected);
  if (!run && !data.head) return { name: selected, absent: "Nothing has run yet.", is_input: drawn?.kind === "input" };
  try {
    return await api.get("node", { node: selected, run });
  } catch (problem) {
    return { name: selected, absent: problem.message };
  }
}

watch(["selected", "data"], async () => {
  const ticket = ++requests;
  const found = state.selected === null ? null : await fetchDetail(state);
  if (ticket !== requests) return;
  const isNew = found?.name !== detail?.name;
  const hadFocus = panel.contains(document.activeElement);
  if (isNew) pinning = null;
  detail = found;
  panel.hidden = !found;
  if (!found) return;
  draw();
  if (isNew) body.scrollTop = 0;
  if (isNew) heading.scrollIntoView({ block: "nearest" });
  if (hadFocus && !panel.contains(document.activeElement)) body.focus({ preventScroll: true });
});

body.tabIndex = 0;
panel.append(heading, body);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || state.selected === null || isComposing(event)) return;
  if (event.target.closest(".editor")) setPinning(null);
  else if (!event.target.closest("dialog, input, textarea")) close();
});
