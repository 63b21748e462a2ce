// The one open editor. It shows what a change would replay, and applies it only when that is confirmed.

import { button, fill, focusKey, h, isComposing, onEnter } from "./dom.js";
import { badge, dollars, listed } from "./format.js";
import { change, state, update } from "./state.js";

const MOVED = "The workspace changed while you were editing, so nothing was applied. Your text is kept. ";

/** The same element outlives each redraw of its list, and with it what was typed. */
export const editorFor = (key) => (state.editor?.key === key ? state.editor.element : null);

/** The editor of a row that has gone, for instance by an undo from elsewhere. */
export function strayEditor(prefix, keys) {
  const key = state.editor?.key;
  return key?.startsWith(prefix) && !keys.includes(key) && h("li", {}, state.editor.element);
}

export function editButton(key, label, options) {
  const open = () => openEditor(key, label, options());
  const attributes = { class: "quiet edit", "aria-label": label, "data-key": key, disabled: Boolean(state.visiting) };
  return button("Edit", open, attributes);
}

function forecast({ will_run, may_run, effects, cost }) {
  const line = (mark, names) => names.length > 0 && h("p", {}, mark, " ", h("code", {}, listed(names)));
  const described = ({ node, key, action }) => (key === null ? node : `${action} ${key} (${node})`);
  return [
    line(badge("will"), will_run),
    line(badge("may"), may_run),
    line(badge("pinned", "effects"), effects.map(described)),
    Number(cost) > 0 && h("p", {}, `About ${dollars(cost)}, if all of these run.`),
    !will_run.length && !may_run.length && h("p.muted", {}, "Nothing has to run."),
  ];
}

/** `bodyOf(text)` makes the request for `route`, or throws. */
function openEditor(key, label, { route, text, bodyOf, hint, isLong = false, choices = [] }) {
  let base = state.data.head;
  let previewed = null;
  const field = h(isLong ? "textarea.long" : "textarea", { rows: isLong ? 8 : 1, "aria-label": label });
  const result = h("div.forecast", { role: "status" });
  const error = h("p.error", { role: "alert" });
  const submit = button("Preview", advance, { class: "primary" });
  const isOpen = () => state.editor?.element === element;

  function show(preview, typed = null) {
    previewed = typed;
    submit.textContent = preview ? "Apply" : "Preview";
    fill(result, () => preview && forecast(preview));
    if (isOpen()) update({ preview });
    if (preview) submit.scrollIntoView({ block: "nearest" });
  }

  async function preview() {
    const typed = field.value;
    const answer = await state.api.preview(route, bodyOf(typed));
    if (typed === field.value) show(answer, typed);
  }

  async function apply() {
    try {
      await change(route, { ...bodyOf(previewed), base });
      close();
    } catch (problem) {
      if (problem.status !== 409 || base === state.data.head) throw problem;
      base = state.data.head;
      await preview();
      error.textContent = `${MOVED}Check the new preview, then apply again.`;
    }
  }

  async function advance() {
    if (state.busy) return;
    error.textContent = "";
    try {
      await (previewed === field.value ? apply() : preview());
    } catch (problem) {
      show(null);
      error.textContent = problem.message;
    }
  }

  function close() {
    if (!isOpen()) return;
    update({ editor: null, preview: null });
    focusKey(key);
  }

  function choose(choice) {
    field.value = choice;
    show(null);
    advance();
  }

  function onkeydown(event) {
    if (event.key !== "Escape" || isComposing(event)) return;
    event.stopPropagation();
    close();
  }

  const element = h(
    "div.editor",
    { onkeydown },
    field,
    choices.length > 0 && h("div.actions", {}, choices.map((each) => button(each, () => choose(each), { class: "chip" }))),
    hint && h("p.muted", {}, hint),
    error,
    result,
    h("div.actions", {}, submit, button("Cancel", close)),
  );
  field.value = text;
  field.addEventListener("input", () => show(null));
  onEnter(field, advance, { needsModifier: isLong });
  update({ editor: { key, element }, preview: null });
  element.scrollIntoView({ block: "nearest" });
  field.focus();
  if (!isLong) field.select();
}
