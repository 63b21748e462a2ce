// Replacing a node's artifact with one's own.

import { TypedJson } from "./api.js";
import { button, h, onEnter } from "./dom.js";
import { nodeOf } from "./format.js";
import { change, state } from "./state.js";

export function pinForm({ name, editable, is_text }, close) {
  const isText = is_text || state.data.text_nodes.includes(nodeOf(name));
  const field = h("textarea.long", { rows: 8, "aria-label": "Pinned value" });
  const error = h("p.error", { role: "alert" });
  async function send(merge) {
    try {
      await change("pin", { node: name, merge, value: isText ? field.value : new TypedJson(field.value) });
      close();
    } catch (problem) {
      error.textContent = problem.message;
    }
  }
  const pin = () => send(false);
  const keep = button("Keep as a change", () => send(true), { title: "Merge your edit into the node's later results" });
  field.value = editable;
  onEnter(field, pin, { needsModifier: true });
  return h(
    "div.editor",
    {},
    field,
    h("p.muted", {}, `${isText ? "Text" : "JSON"}. It stands until you release it, and its readers replay.`),
    error,
    h("div.actions", {}, button("Pin this value", pin, { class: "primary" }), keep, button("Cancel", close)),
  );
}
