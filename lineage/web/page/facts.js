// A dialogue's slots: their values, what is missing, and the rule behind it.

import { button, byId, fill, h } from "./dom.js";
import { editButton, editorFor, strayEditor } from "./editor.js";
import { badge } from "./format.js";
import { state, watch } from "./state.js";

const explained = new Set();
const keyOf = (slot) => `fact:${slot.name}`;

function need({ grounds }) {
  if (!grounds?.rules.length) return h("p.muted.need", {}, "The form always requires it.");
  const rules = grounds.rules.map(({ place, text }) => `${place}\n${text}`);
  return h("pre", {}, [...rules, ...grounds.facts.map((fact) => `because ${fact}`)].join("\n"));
}

function row(slot) {
  const { name, label, shown, missing, grounds } = slot;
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
    h("span.value", {}, shown ?? (missing ? badge("executed", "missing") : h("span.muted", {}, "optional"))),
    h("span.row-actions", {}, grounds && button("Why", toggle, about), editButton(keyOf(slot), `Edit ${label}`, options)),
    grounds?.violations.map((message) => h("p.error", {}, message)),
    isExplained ? h("pre", {}, grounds.why) : missing && (grounds?.required ?? true) && need(slot),
    editorFor(keyOf(slot)),
  );
}

function standing({ complete, missing, violations }) {
  if (complete) return badge("reused", "✓ complete");
  if (missing.length) return badge("executed", `${missing.length} missing`);
  return violations.length ? badge("failed", `${violations.length} rejected`) : badge("skipped", "not complete");
}

function draw() {
  const dialogue = state.data.dialogue;
  byId("facts").hidden = !dialogue;
  if (!dialogue) return;
  fill(byId("completeness"), () => standing(dialogue.reply));
  fill(byId("slots"), () => [dialogue.slots.map(row), strayEditor("fact:", dialogue.slots.map(keyOf))]);
}

watch(["data", "editor"], draw);
