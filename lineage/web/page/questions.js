// What the run asks of a person, each question as a form.

import { endedInRun } from "./api.js";
import { button, byId, fill, h } from "./dom.js";
import { fieldFor } from "./fields.js";
import { badge, count } from "./format.js";
import { openNode } from "./graph.js";
import { change, state, watch } from "./state.js";
import { forgetTyped } from "./unsent.js";

const MOST_SHOWN = 10;
/** By id. A form outlives each redraw, and with it what was typed. */
const forms = new Map();

function formOf({ id, node, text, schema }) {
  const field = fieldFor(schema, "Your answer");
  const error = h("p.error", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    if (state.busy) return;
    error.textContent = "";
    try {
      await change("answer", { id, value: field.read() });
      forms.delete(id);
    } catch (problem) {
      // A node that failed after the answer has a notice of its own.
      if (!endedInRun(problem)) error.textContent = problem.message.replace(/^.*?still open: /, "");
      error.nextSibling.scrollIntoView({ block: "nearest" });
    }
  }
  return h(
    "form.asked",
    { onsubmit, oninput: () => (error.textContent = ""), "aria-label": `Question of ${node}` },
    h("p.muted", {}, button(node, () => openNode(node), { class: "link" }), " asks"),
    h("p.words", { dir: "auto" }, text),
    field.element,
    error,
    h("div.actions", {}, h("button.primary", {}, "Answer")),
  );
}

function formFor(question) {
  if (!forms.has(question.id)) forms.set(question.id, formOf(question));
  return forms.get(question.id);
}

watch(["data"], ({ data: { questions }, visiting }) => {
  for (const [id, form] of forms) if (!visiting && !questions.some((each) => each.id === id)) forgetTyped(form);
  const [shown, rest] = [questions.slice(0, MOST_SHOWN), questions.length - MOST_SHOWN];
  byId("questions").hidden = Boolean(visiting) || !questions.length;
  fill(byId("waiting"), () => badge("executed", `${questions.length} open`));
  fill(byId("forms"), () => [shown.map(formFor), rest > 0 && h("p.muted", {}, `${count(rest, "more question")} will follow.`)]);
});
