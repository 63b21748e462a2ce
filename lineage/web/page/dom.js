// Elements are built here, from text nodes alone, so nothing that a user wrote is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

function built(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

/** `h("p.muted", {title}, "text", child)`. Empty and false children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return built(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export const svg = (tag, attributes = {}, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", "data-key": attributes["aria-label"] ?? label, onclick, ...attributes }, label);

export function focusKey(key, within = document) {
  const element = within.querySelector(`[data-key="${CSS.escape(key)}"]`);
  element?.focus({ preventScroll: true });
  return element;
}

/** Redraws a container. Focus stays on the same element, or passes to the one with its `data-key`. */
export function fill(container, draw) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const { scrollTop } = container;
  container.replaceChildren(...present([draw()]));
  container.scrollTop = scrollTop;
  if (focused?.isConnected) focused.focus({ preventScroll: true });
  else if (focused) focusKey(focused.dataset.key ?? "", container);
}

/** Events redraw often. A screen reader would read out each redraw, and a click would lose its button. */
export function fillIfChanged(container, content) {
  const drawn = h("div", {}, content);
  if (drawn.textContent !== container.textContent) fill(container, () => [...drawn.childNodes]);
}

/** Safari ends the composition before the key that ended it, and marks that key only as 229. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function onEnter(field, act, { needsModifier = false } = {}) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    if (needsModifier && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    // A key that is held down must not both preview and apply.
    if (!event.repeat) act();
  });
}
