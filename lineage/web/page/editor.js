// The one open editor. It shows what a change would replay, and applies it only when that is confirmed.

import { endedInRun } from "./api.js";
import { button, fill, focusKey, h, isComposing, onEnter } from "./dom.js";
import { badge, dollars, listed } from "./format.js";
import { change, discard, state, update, watch } from "./state.js";
import { forgetTyped } from "./unsent.js";

const MOVED = "The workspace changed while you were editing, so nothing was applied. Your text is kept. ";

/** By key, the editors that were left with something typed in them. */
const drafts = new Map();
let beforeVisit = null;

/** The same element outlives each redraw of its list, and with it what was typed. */
export const editorFor = (key) => (state.editor?.key === key ? state.editor.element : null);

/** The editor of a row that has gone, for instance by an undo from elsewhere. */
export function strayEditor(prefix, keys) {
  const key = state.editor?.key;
  return key?.startsWith(prefix) && !keys.includes(key) && h("li", {}, state.editor.element);
}

/** `options` may have to fetch the text. */
export function editButton(key, label, options) {
  async function open() {
    if (editorFor(key)) return state.editor.enter();
    try {
      const editor = drafts.get(key) ?? newEditor(key, label, await options());
      switchTo(editor);
      editor.enter();
    } catch (problem) {
      update({ error: problem.message });
    }
  }
  const attributes = { class: "quiet edit", "aria-label": label, "data-key": key, disabled: Boolean(state.visiting) };
  return button(drafts.has(key) ? "Draft" : "Edit", open, { ...attributes, "data-draft": drafts.has(key) });
}

function switchTo(editor) {
  if (state.editor?.isTypedIn()) drafts.set(state.editor.key, state.editor);
  drafts.delete(editor?.key);
  editor?.rebase();
  update({ editor, preview: null });
}

function forecast({ will_run, may_run, effects, cost, conflicts, read }) {
  const line = (mark, names, after) => names.length > 0 && h("p", {}, mark, " ", h("code", {}, listed(names)), after);
  const described = ({ node, key, action }) => (key === null ? node : `${action} ${key} (${node})`);
  return [
    read.map(([label, value]) => h("p.read", {}, h("span.muted", {}, `${label} is read as `), h("strong", {}, value))),
    line(badge("will"), will_run),
    line(badge("may"), may_run),
    line(badge("conflict", "▲ pinned"), conflicts, " keeps your hand edit, and may come into conflict."),
    line(badge("pinned", "effects"), effects.map(described)),
    Number(cost) > 0 && h("p", {}, `About ${dollars(cost)}, if all of these run.`),
    !will_run.length && !may_run.length && h("p.muted", {}, "Nothing has to run."),
  ];
}

const groundOf = ({ activity, outdated }) => JSON.stringify([activity.revision, activity.running, activity.code, outdated]);

/** `bodyOf(text)` makes the request for `route`, or throws. */
function newEditor(key, label, { route, text, bodyOf, hint, isLong = false, choices = [] }) {
  let base = state.data.head;
  let previewed = null;
  let ground = null;
  let previews = 0;
  let isApplying = false;
  /** What was applied, while it is part of a run that has not finished. */
  let failed = null;
  const field = h(isLong ? "textarea.long" : "textarea", { rows: isLong ? 8 : 1, "aria-label": label });
  const result = h("div.forecast", { role: "status" });
  const error = h("p.error", { role: "alert" });
  const fate = h("div.forecast", { role: "status" });
  const submit = button("Preview", advance, { class: "primary" });
  const isOpen = () => state.editor === editor;

  function show(preview, typed = null) {
    previewed = typed;
    submit.textContent = preview ? "Apply" : "Preview";
    fill(result, () => preview && forecast(preview));
    if (isOpen()) update({ preview });
    if (preview) submit.scrollIntoView({ block: "nearest" });
  }

  async function preview() {
    const [typed, ticket] = [field.value, ++previews];
    ground = groundOf(state.data);
    const answer = await state.api.preview(route, bodyOf(typed));
    if (typed === field.value && ticket === previews) show(answer, typed);
    if (ticket === previews) renew();
  }

  /** A preview holds only for the workspace and the code that it was made with. */
  async function renew() {
    if (previewed === null || isApplying || state.busy || ground === groundOf(state.data)) return;
    if (state.data.activity.code.error) show(null);
    else await preview().catch(() => show(null));
  }

  async function apply() {
    const [typed, hasEarlier] = [previewed, failed ? failed.hasEarlier : Boolean(state.data.unfinished)];
    try {
      await change(route, { ...bodyOf(typed), base });
      if (typed === field.value) return close();
      rebase();
    } catch (problem) {
      if (endedInRun(problem) && state.data.unfinished) {
        failed = { typed, hasEarlier, action: state.data.unfinished };
        show(null);
        return follow(state.data);
      }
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
      isApplying = previewed === field.value;
      await (isApplying ? apply() : preview());
    } catch (problem) {
      show(null);
      error.textContent = problem.message;
    }
    isApplying = false;
  }

  /** Says how that run stands, until it is resumed to its end, discarded or replaced. */
  function follow({ head, unfinished, head_action, outcome }) {
    if (!failed) return;
    if (head === base && unfinished === failed.action) {
      const lost = failed.hasEarlier ? "the whole unfinished run, with what it held before this edit" : "this edit";
      const why = outcome.why[outcome.failed[0]];
      return fill(fate, () => [why && h("p.error", {}, why), h("p.muted", {}, `The run has not finished. Cancel discards ${lost}.`)]);
    }
    const isApplied = head !== base && head_action === failed.action && failed.typed === field.value;
    [failed, base] = [null, head];
    fate.replaceChildren();
    if (isApplied) close();
  }

  /** The next edit would build on one that failed, so that goes too. */
  async function cancel() {
    if (failed && !(await discard())) return;
    close();
  }

  function close() {
    drafts.delete(key);
    forgetTyped(element);
    previews++;
    if (!isOpen()) return;
    update({ editor: null, preview: null });
    focusKey(key);
  }

  function rebase() {
    if (!failed) base = state.data.head;
    show(null);
  }

  function enter() {
    element.scrollIntoView({ block: "nearest" });
    field.focus();
    if (!isLong) field.select();
  }

  function choose(choice) {
    field.value = choice;
    show(null);
    advance();
  }

  function onkeydown(event) {
    if (event.key !== "Escape" || isComposing(event)) return;
    event.stopPropagation();
    cancel();
  }

  const element = h(
    "div.editor",
    { onkeydown },
    field,
    choices.length > 0 && h("div.actions", {}, choices.map((each) => button(each, () => choose(each), { class: "chip" }))),
    hint && h("p.muted", {}, hint),
    error,
    fate,
    result,
    h("div.actions", {}, submit, button("Cancel", cancel)),
  );
  field.value = text;
  const first = field.value;
  const editor = { key, element, enter, rebase, follow, renew, isTypedIn: () => Boolean(failed) || field.value !== first };
  field.addEventListener("input", () => show(null));
  onEnter(field, advance, { needsModifier: isLong });
  return editor;
}

// An earlier run cannot be changed, so the editor waits for the way back.
watch(["data"], ({ data, visiting, editor }) => {
  if (visiting && editor) {
    beforeVisit = editor.key;
    switchTo(null);
  } else if (!visiting) {
    for (const each of [editor, ...drafts.values()]) each?.follow(data);
    if (drafts.has(beforeVisit)) switchTo(drafts.get(beforeVisit));
    beforeVisit = null;
  }
});
watch(["data", "busy"], ({ editor }) => editor?.renew());
