// Form fields made from a JSON Schema. Each has its `element`, and `read` gives its value or throws.

import { TypedJson } from "./api.js";
import { button, h } from "./dom.js";

const MOST_RADIOS = 6;
const DEEPEST = 4;
const INPUTS = { date: "date", time: "time", email: "email", uri: "url" };
let groups = 0;

/** Without references, and with `X | None` as an X that may be left empty. */
function resolved(schema, root) {
  const { $ref, ...own } = schema;
  if ($ref) return { ...resolved(root.$defs?.[$ref.split("/").at(-1)] ?? {}, {}), ...own };
  const options = own.anyOf?.filter(({ type }) => type !== "null") ?? [];
  const { anyOf, ...rest } = own;
  const isNullable = options.length < anyOf?.length;
  if (options.length === 1) return { ...resolved(options[0], root), ...rest, isNullable };
  // A decimal, which keeps its digits as text.
  if (options.map(({ type }) => type).join() === "number,string") return { type: "string", format: "decimal", ...rest, isNullable };
  return { ...own, isNullable };
}

const wordOf = (value) => (value === true ? "Yes" : value === false ? "No" : String(value));
const choicesOf = (schema) => schema.enum ?? ("const" in schema ? [schema.const] : schema.type === "boolean" ? [true, false] : null);

function ticks(type, label, choices, chosen) {
  const name = `choice-${++groups}`;
  const boxes = choices.map((each) => h("input", { type, name, checked: chosen.includes(each) }));
  const options = choices.map((each, index) => h("label", {}, boxes[index], wordOf(each)));
  const element = h("div.choices", { role: type === "radio" ? "radiogroup" : "group", "aria-label": label }, options);
  return { element, read: () => choices.filter((_, index) => boxes[index].checked) };
}

function choice(label, choices, { default: given }, isOptional) {
  if (choices.length <= MOST_RADIOS && !(isOptional && given == null)) {
    const { element, read } = ticks("radio", label, choices, [given]);
    return { element, read: () => read()[0] };
  }
  const options = choices.map((each) => h("option", { selected: each === given }, wordOf(each)));
  const element = h("select", { "aria-label": label }, h("option"), options);
  return { element, read: () => choices[element.selectedIndex - 1] };
}

function typed(element, given, convert) {
  element.value = given ?? "";
  return { element, read: () => (element.value.trim() ? convert(element.value) : undefined) };
}

function number(label, { type, minimum: min, maximum: max, default: given }) {
  const element = h("input", { type: "number", "aria-label": label, min, max, step: type === "integer" ? 1 : "any" });
  return typed(element, given, (text) => new TypedJson(text.replace(/^(-?)0*(?=\d)/, "$1").replace(/^(-?)\./, "$10.")));
}

function text(label, { format, maxLength: maxlength, default: given }) {
  const about = { "aria-label": label, maxlength, placeholder: format === "date-time" && "2031-03-04T09:00+01:00" };
  const element = format ? h("input", { type: INPUTS[format] ?? "text", ...about }) : h("textarea", { rows: 1, ...about });
  return typed(element, given, String);
}

function record(schema, root, depth) {
  const parts = Object.entries(schema.properties).map(([name, each]) => {
    const { title = name, description } = { ...resolved(each, root), ...(each.$ref && { title: each.title ?? name }) };
    const isOptional = !schema.required?.includes(name);
    const part = fieldFor(each, title, { root, depth: depth + 1, isOptional });
    const caption = h("span", {}, title, isOptional && h("span.muted", {}, " optional"));
    return { name, part, row: h("div.field", {}, caption, description && h("p.muted", {}, description), part.element) };
  });
  const read = () => Object.fromEntries(parts.map(({ name, part }) => [name, part.read()]).filter(([, value]) => value !== undefined));
  return { element: h("div.fields", {}, parts.map(({ row }) => row)), read };
}

function list(label, schema, root, depth) {
  const choices = resolved(schema.items, root).enum;
  if (choices) return ticks("checkbox", label, choices, schema.default ?? []);
  const parts = new Set();
  let added = 0;
  function add(given) {
    const name = `${label} ${++added}`;
    const part = fieldFor({ ...schema.items, default: given }, name, { root, depth: depth + 1 });
    const remove = () => parts.delete(part) && row.remove();
    const row = h("div.entry", {}, part.element, button("✕", remove, { class: "quiet", "aria-label": `Remove ${name}` }));
    parts.add(part);
    more.before(row);
    row.querySelector("input, textarea, select")?.focus();
  }
  const more = button("+ Add", () => add(), { class: "chip", "aria-label": `Add to ${label}` });
  const element = h("div.entries", {}, more);
  for (const given of schema.default ?? []) add(given);
  return { element, read: () => [...parts].map((part) => part.read()) };
}

function control(schema, label, { root, depth, isOptional }) {
  const choices = choicesOf(schema);
  if (choices) return choice(label, choices, schema, isOptional || schema.isNullable);
  if (schema.type === "integer" || schema.type === "number") return number(label, schema);
  if (schema.type === "string") return text(label, schema);
  // A part that may be absent needs a way to be left empty, which a box of JSON has.
  const isWhole = depth < DEEPEST && !schema.isNullable;
  if (schema.properties && isWhole && !isOptional) return record(schema, root, depth);
  const hasPlainDefault = (schema.default ?? []).every?.((each) => typeof each !== "object");
  if (schema.items && isWhole && hasPlainDefault) return list(label, schema, root, depth);
  const element = h("textarea.long", { "aria-label": label, placeholder: "JSON" });
  return typed(element, schema.default == null ? null : JSON.stringify(schema.default, null, 2), (json) => new TypedJson(json));
}

/** An optional field that is left empty reads as `undefined`, so that its default holds. */
export function fieldFor(given, label, { root = given, depth = 0, isOptional = false } = {}) {
  const schema = resolved(given, root);
  const { element, read } = control(schema, label, { root, depth, isOptional });
  function checked() {
    const value = read();
    if (value !== undefined) return value;
    if (schema.isNullable) return null;
    if (schema.type === "string" && !schema.format && !choicesOf(schema) && (isOptional ? schema.default : depth)) return "";
    if (!isOptional) throw new Error(`${label} is needed.`);
  }
  return { element, read: checked };
}
