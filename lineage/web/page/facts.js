// A dialogue's slots: their values, what is missing, and the rule behind it. Then its finished requests.

import { EVENTS } from "./chat.js";
import { button, byId, fill, h } from "./dom.js";
import { editButton, editorFor, strayEditor } from "./editor.js";
import { badge } from "./format.js";
import { state, watch } from "./state.js";

const explained = new Set();
const keyOf = (slot, ...part) => ["fact", slot.name, ...part].join(":");
const valueOf = ({ shown, missing }) =>
  h("span.value", {}, shown ?? (missing ? badge("executed", "missing") : h("span.muted", {}, "optional")));
let showsRequests = true;

function need({ grounds }) {
  if (!grounds?.rules.length) return h("p.muted.need", {}, "The form always requires it.");
  const rules = grounds.rules.map(({ place, text }) => `${place}\n${text}`);
  return h("pre", {}, [...rules, ...grounds.facts.map((fact) => `because ${fact}`)].join("\n"));
}

/** An edit gives a group's whole list, so `changed` makes that from the items as they are when it is sent. */
function groupEditor(group, part, hint, changed) {
  const bodyOf = (typed) => {
    const items = changed([...(state.data.dialogue.reply.facts[group.name] ?? [])], typed.trim() || null);
    return { facts: { [group.name]: items.length ? items : null } };
  };
  return () => ({ route: "edit", text: part.shown ?? "", choices: Object.values(part.choices), hint, bodyOf });
}

function item(group, parts, index) {
  function partRow(part) {
    const key = keyOf(group, index, part.name);
    const isHead = part.name === group.head.name;
    const hint = isHead ? "Leave it empty to remove the item." : part.shown !== null && "Leave it empty to clear it.";
    const options = groupEditor(group, part, hint, (items, value) => {
      if (index >= items.length) throw new Error("This item is gone.");
      items.splice(index, 1, ...(isHead && !value ? [] : [{ ...items[index], [part.name]: value }]));
      return items;
    });
    return h(
      "li.slot",
      { "data-slot": `${group.name}[${index}].${part.name}`, "data-missing": part.missing },
      h("span.label", { title: part.name }, part.label),
      valueOf(part),
      h("span.row-actions", {}, editButton(key, `Edit ${part.label} of item ${index + 1}`, options)),
      editorFor(key),
    );
  }
  return h("ul.item", { "aria-label": `Item ${index + 1}` }, parts.map(partRow));
}

function adding(group) {
  const options = groupEditor(group, group.head, `The new item's ${group.head.label}.`, (items, value) => {
    if (!value) throw new Error(`Give its ${group.head.label}.`);
    return [...items, { [group.head.name]: value }];
  });
  const add = editButton(keyOf(group, "new"), `Add to ${group.label}`, options);
  add.textContent = "+ Add an item";
  return h("div.adding", {}, editorFor(keyOf(group, "new")) ?? add);
}

const keysOf = (slot) => [
  keyOf(slot),
  keyOf(slot, "new"),
  ...(slot.items ?? []).flatMap((parts, index) => parts.map((part) => keyOf(slot, index, part.name))),
];

function row(slot) {
  const { name, label, shown, missing, grounds, items } = slot;
  const options = () => ({
    route: "edit",
    text: shown ?? "",
    choices: Object.values(slot.choices),
    hint: shown !== null && "Leave it empty to clear it.",
    bodyOf: (typed) => ({ facts: { [name]: typed.trim() || null } }),
  });
  function toggle() {
    if (!explained.delete(name)) explained.add(name);
    draw();
  }
  const isExplained = Boolean(grounds) && explained.has(name);
  const about = { class: "quiet", "aria-label": `Why ${label}`, "aria-expanded": String(isExplained) };
  return h(
    "li.slot",
    { "data-slot": name, "data-missing": missing },
    h("span.label", { title: name }, label),
    valueOf(slot),
    h("span.row-actions", {}, grounds && button("Why", toggle, about), !items && editButton(keyOf(slot), `Edit ${label}`, options)),
    grounds?.violations.map((message) => h("p.error", {}, message)),
    isExplained ? h("pre", {}, grounds.why) : missing && !items?.length && (grounds?.required ?? true) && need(slot),
    editorFor(keyOf(slot)),
    items && [items.map((parts, index) => item(slot, parts, index)), adding(slot)],
  );
}

function finished(requests) {
  const request = ({ task, facts, effects }, index) =>
    h(
      "li.request",
      {},
      h("div.line", {}, h("strong", {}, `${index + 1}. ${task ?? "request"}`), h("span", {}, effects.map(effect))),
      h("dl", {}, facts.map(([label, shown]) => [h("dt", {}, label), h("dd", {}, shown)])),
    );
  const effect = (status) => badge({ applied: "reused", conflict: "conflict" }[status] ?? "executed", status);
  const ontoggle = (event) => (showsRequests = event.target.open);
  const title = h("summary", { "data-key": "requests" }, `Finished requests (${requests.length})`);
  return h("li.requests", {}, h("details", { open: showsRequests, ontoggle }, title, h("ol", {}, requests.map(request).reverse())));
}

function standing({ complete, confirming, missing, violations }) {
  if (confirming) return badge("will", "waits for a yes");
  if (complete) return badge("reused", "✓ complete");
  if (missing.length) return badge("executed", `${missing.length} missing`);
  return violations.length ? badge("failed", `${violations.length} rejected`) : badge("skipped", "not complete");
}

function draw() {
  const dialogue = state.data.dialogue;
  byId("facts").hidden = !dialogue;
  if (!dialogue) return;
  const { reply, slots, requests } = dialogue;
  // One request that acts on nothing is just the slots above.
  const listsRequests = requests.length > (reply.complete && !requests[0]?.effects.length ? 1 : 0);
  fill(byId("completeness"), () => [reply.event && badge(...EVENTS[reply.event]), slots.length > 0 && standing(reply)]);
  fill(byId("slots"), () => [
    slots.length ? slots.map(row) : h("li.muted", {}, "No request is under way."),
    strayEditor("fact:", slots.flatMap(keysOf)),
    listsRequests && finished(requests),
  ]);
}

watch(["data", "editor"], draw);
