// A pipeline's inputs, and the button that runs it.

import { TypedJson } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { editButton, editorFor } from "./editor.js";
import { badge } from "./format.js";
import { act, state, update, watch } from "./state.js";

const MOST_SHOWN = 600;
/** Inputs with no default can only be given together, so their fields stay open until the first run. */
const firstValues = new Map();

const valueOf = (input, typed) => (input.is_text ? typed : new TypedJson(typed));
const isLacking = (input) => !input.is_set && !input.from_file;

function firstValue({ name, is_text }) {
  if (!firstValues.has(name)) {
    firstValues.set(name, h("textarea.long", { rows: 3, "aria-label": name, placeholder: is_text ? "Text" : "JSON" }));
  }
  return firstValues.get(name);
}

function row(input) {
  const { name, type, editable, from_file } = input;
  const key = `input:${name}`;
  const options = () => ({
    route: "edit",
    text: editable,
    isLong: true,
    hint: `${input.is_text ? "Text" : "JSON"}. Ctrl+Enter previews, then applies.`,
    bodyOf: (typed) => ({ facts: { ...Object.fromEntries(given()), [name]: valueOf(input, typed) } }),
  });
  const value = isLacking(input) ? firstValue(input) : editable && h("p.excerpt", {}, editable.slice(0, MOST_SHOWN));
  const control = isLacking(input) ? badge("executed", "needed") : editButton(key, `Edit ${name}`, options);
  return h(
    "li.input",
    { "data-input": name },
    h("div.line", {}, h("code", {}, name), h("span.muted", {}, type), from_file ? badge("skipped", "from a file") : control),
    editorFor(key) ?? value,
  );
}

function given() {
  return state.data.inputs.filter(isLacking).map((input) => {
    try {
      return [input.name, valueOf(input, firstValue(input).value)];
    } catch (error) {
      throw new Error(`${input.name}: ${error.message}`);
    }
  });
}

function run() {
  if (state.busy || state.live) return;
  try {
    const facts = given();
    const base = state.data.head;
    act(facts.length ? "edit" : "run", facts.length ? { facts: Object.fromEntries(facts), base } : {});
  } catch (error) {
    update({ error: error.message });
  }
}

watch(["data", "editor"], ({ data }) => {
  byId("inputs").hidden = Boolean(data.dialogue);
  if (data.dialogue) return;
  fill(byId("input-list"), () =>
    data.inputs.length ? data.inputs.map(row) : h("li.muted", {}, "This pipeline has no inputs."),
  );
});
watch(["busy", "live", "visiting"], ({ busy, live, visiting }) => {
  byId("run").disabled = Boolean(visiting);
  byId("run").setAttribute("aria-disabled", Boolean(busy || live));
});
byId("run").addEventListener("click", run);
