// Replacing a node's artifact with one's own.

import { TypedJson, endedInRun } from "./api.js";
import { button, h, onEnter } from "./dom.js";
import { nodeOf } from "./format.js";
import { act, change, state } from "./state.js";

const MOVED = "The result changed while you were editing, and your text would take that change back. Compare them, then press again.";

const takesText = ({ name, is_text }) => is_text || state.data.text_nodes.includes(nodeOf(name));

/** Pinning the same value again settles a conflict in its favour. */
export const keepPin = (node) =>
  act("pin", { node: node.name, merge: node.is_merged, value: takesText(node) ? node.editable : new TypedJson(node.editable) });

/** `shown` gives the node as it is now, which may change while the form is open. */
export function pinForm(shown, close) {
  const node = shown();
  const { name, editable = "" } = node;
  let { digest } = node;
  const isText = takesText(node);
  const field = h("textarea.long", { rows: 8, "aria-label": "Pinned value" });
  const error = h("p.error", { role: "alert" });
  async function send(merge) {
    if (state.busy) return;
    if (digest !== shown().digest) {
      ({ digest } = shown());
      error.textContent = MOVED;
      return;
    }
    try {
      await change("pin", { node: name, merge, value: isText ? field.value : new TypedJson(field.value) });
      close();
    } catch (problem) {
      // The pin is in the unfinished run then, which has a notice of its own.
      if (endedInRun(problem) && state.data.unfinished) close();
      else error.textContent = problem.message;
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
