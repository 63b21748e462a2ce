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

function choice(label, choices, { default: given, isNullable }, isOptional) {
  // A radio button cannot be cleared.
  if (choices.length <= MOST_RADIOS && !isNullable && !(isOptional && given == null)) {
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
  return typed(element, Math.abs(given) > Number.MAX_SAFE_INTEGER ? null : given, (text) => new TypedJson(text.replace(/^(-?)0*(?=\d)/, "$1").replace(/^(-?)\./, "$10.")));
}

function text(label, { format, maxLength: maxlength, default: given }) {
  const about = { "aria-label": label, maxlength, placeholder: format === "date-time" && "2031-03-04T09:00+01:00" };
  const element = format ? h("input", { type: INPUTS[format] ?? "text", ...about }) : h("textarea", { rows: 1, ...about });
  return typed(element, given, String);
}

/** Pydantic gives a field that holds a class no title, and the class's own would not tell two such fields apart. */
const titleOf = (name, { title }) => title ?? name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** Where the whole has a default, its parts start from that, and not from their own. */
function record(schema, root, depth) {
  const parts = Object.entries(schema.properties).map(([name, each]) => {
    const [title, { description, isNullable }] = [titleOf(name, each), resolved(each, root)];
    const isOptional = !schema.required?.includes(name);
    const start = schema.default && Object.hasOwn(schema.default, name) && { default: schema.default[name] };
    const isOwn = !start || JSON.stringify(start.default) === JSON.stringify(each.default);
    const part = fieldFor({ ...each, ...start }, title, { root, depth: depth + 1, isOptional: isOptional && isOwn });
    const caption = h("span", {}, title, (isOptional || isNullable) && h("span.muted", {}, " optional"));
    return { name, part, row: h("div.field", {}, caption, description && h("p.muted", {}, description), part.element) };
  });
  const read = () => Object.fromEntries(parts.map(({ name, part }) => [name, part.read()]).filter(([, value]) => value !== undefined));
  return { element: h("div.fields", {}, parts.map(({ row }) => row)), read };
}

/** A record or a list that may be absent. It is made only when wanted, since a class may hold itself. */
function ifWanted(label, isWanted, make) {
  let part = null;
  const box = h("input", { type: "checkbox", "aria-label": `Give ${label}`, checked: isWanted, onchange: draw });
  const element = h("div.entries", {}, h("div.choices", {}, h("label", {}, box, "Give it")));
  function draw() {
    if (box.checked) element.append((part ??= make()).element);
    else part?.element.remove();
  }
  draw();
  return { element, read: () => (box.checked ? part.read() : undefined) };
}

function list(schema, root, depth, label) {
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
    return row;
  }
  const more = button("+ Add", () => add().querySelector("input, textarea, select")?.focus(), { class: "chip", "aria-label": `Add to ${label}` });
  const element = h("div.entries", {}, more);
  for (const given of schema.default ?? []) add(given);
  return { element, read: () => [...parts].map((part) => part.read()) };
}

function control(schema, label, { root, depth, isOptional }) {
  const choices = choicesOf(schema);
  if (choices) return choice(label, choices, schema, isOptional);
  if (schema.type === "integer" || schema.type === "number") return number(label, schema);
  if (schema.type === "string") return text(label, schema);
  const make = depth < DEEPEST && (schema.properties ? record : schema.items && list);
  if (make) {
    const whole = () => make(schema, root, depth, label);
    const mayLack = schema.isNullable || (isOptional && schema.properties && !schema.default);
    return mayLack ? ifWanted(label, schema.default != null, whole) : whole();
  }
  const element = h("textarea.long", { "aria-label": label, placeholder: "JSON" });
  return typed(element, schema.default == null ? null : JSON.stringify(schema.default, null, 2), (json) => new TypedJson(json));
}

/** An optional field that is left as it was reads as `undefined`, so that its default holds: the schema may lack that, or round it. */
export function fieldFor(given, label, { root = given, depth = 0, isOptional = false } = {}) {
  const schema = resolved(given, root);
  const { element, read } = control(schema, label, { root, depth, isOptional });
  const entered = () => JSON.stringify([element, ...element.querySelectorAll("*")].map(({ value, checked }) => [value, checked]));
  const first = entered();
  function checked() {
    if (isOptional && entered() === first) return undefined;
    const value = read();
    if (value !== undefined) return value;
    if (schema.isNullable) return null;
    if (schema.type === "string" && !schema.format && !choicesOf(schema) && (isOptional ? schema.default : depth)) return "";
    if (!isOptional) throw new Error(`${label} is needed.`);
  }
  return { element, read: checked };
}
