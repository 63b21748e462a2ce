// A pipeline's inputs, and the button that runs it.

import { TypedJson } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { editButton, editorFor, strayEditor } from "./editor.js";
import { badge, count, figure } from "./format.js";
import { act, state, update, watch } from "./state.js";
import { forgetTyped } from "./unsent.js";

const MOST_PARTS = 12;
/** Inputs with no default can only be given together, so their fields stay open until the first run. */
const firstValues = new Map();

/** By input, the field that narrows the list of its parts. */
const filters = new Map();

const keyOf = (name, part) => `part:${JSON.stringify([name, part])}`;
const hintOf = ({ is_text }) => `${is_text ? "Text" : "JSON"}. Ctrl+Enter previews, then applies.`;
const valueOf = (input, typed) => (input.is_text ? typed : new TypedJson(typed));
const isLacking = (input) => !input.is_set && !input.from_file;

function firstValue({ name, is_text }) {
  if (!firstValues.has(name)) {
    firstValues.set(name, h("textarea.long", { rows: 3, "aria-label": name, placeholder: is_text ? "Text" : "JSON" }));
  }
  return firstValues.get(name);
}

function glimpse(value) {
  if (value === null || typeof value !== "object") return String(value);
  return Object.values(value).slice(0, 8).map(glimpse).join(" · ");
}

function partRow(name, part, value) {
  const key = keyOf(name, part);
  async function options() {
    const found = await state.api.get("node", { node: name, part });
    if (found.locked) throw new Error(`${name}[${part}] is ${found.locked}. Change it in Python or with lineage run.`);
    const bodyOf = (typed) => ({ facts: Object.fromEntries(given()), parts: { [name]: { [part]: valueOf(found, typed) } } });
    return { route: "edit", text: found.editable, isLong: true, hint: hintOf(found), bodyOf };
  }
  const start = h("span.muted.start", {}, glimpse(value ?? "").slice(0, 80));
  return h("li", {}, h("div.line", {}, h("code", {}, part), start, editButton(key, `Edit ${name}[${part}]`, options)), editorFor(key));
}

function partList({ name, parts, value }) {
  if (!filters.has(name)) {
    filters.set(name, h("input", { type: "search", "aria-label": `Find in ${name}` }));
  }
  const filter = filters.get(name);
  const list = h("ul.parts");
  filter.placeholder = `Find among ${count(parts.length, "part")}`;
  filter.oninput = () => fill(list, rows);
  function rows() {
    const wanted = filter.value.trim().toLowerCase();
    const matches = parts.filter((part) => part.toLowerCase().includes(wanted));
    const shown = matches.slice(0, MOST_PARTS);
    const keys = shown.map((part) => keyOf(name, part));
    return [
      shown.map((part) => partRow(name, part, value[part])),
      strayEditor(`part:[${JSON.stringify(name)},`, keys),
      matches.length !== shown.length && h("li.muted", {}, `and ${figure(matches.length - shown.length)} more`),
      !matches.length && h("li.muted", {}, "None has that in its key."),
    ];
  }
  fill(list, rows);
  return [(parts.length > MOST_PARTS || filter.value) && filter, list];
}

function row(input) {
  const { name, type, editable, excerpt, locked, parts, from_file } = input;
  const key = `input:${name}`;
  const options = () => ({
    route: "edit",
    text: editable,
    isLong: true,
    hint: hintOf(input),
    bodyOf: (typed) => ({ facts: { ...Object.fromEntries(given()), [name]: valueOf(input, typed) } }),
  });
  const value = isLacking(input) ? firstValue(input) : parts.length ? partList(input) : excerpt && h("p.excerpt", {}, excerpt);
  const fixed = from_file ? "from a file" : locked && (parts.length ? "edited by part" : locked);
  const control = isLacking(input) ? badge("executed", "needed") : editButton(key, `Edit ${name}`, options);
  return h(
    "li.input",
    { "data-input": name },
    h("div.line", {}, h("code", {}, name), h("span.muted", {}, type), fixed ? badge("skipped", fixed) : control),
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
  for (const input of data.inputs) if (!isLacking(input)) forgetTyped(firstValues.get(input.name));
  fill(byId("input-list"), () =>
    data.inputs.length ? data.inputs.map(row) : h("li.muted", {}, "This pipeline has no inputs."),
  );
});
watch(["busy", "live", "visiting"], ({ busy, live, visiting }) => {
  byId("run").disabled = Boolean(visiting);
  byId("run").setAttribute("aria-disabled", Boolean(busy || live));
});
byId("run").addEventListener("click", run);
