// Modal dialogs.

import { button, h, onEnter } from "./dom.js";

export function openDialog(title, content, { isWide = false } = {}) {
  const dialog = h(
    isWide ? "dialog.wide" : "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), button("✕", () => dialog.close(), { class: "quiet", "aria-label": "Close" })),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** One field and its button. If `submit` throws, the reason is shown and the text stays. */
export function question(label, action, submit, type = "text") {
  const field = h("input", { type, autofocus: true, autocomplete: "off" });
  const error = h("p.error", { role: "alert" });
  async function send() {
    try {
      if (field.value.trim()) await submit(field.value.trim());
    } catch (problem) {
      error.textContent = problem.message;
    }
  }
  onEnter(field, send);
  const row = h("div.question", {}, h("label", {}, label, field), button(action, send, { class: "primary" }));
  return h("form", { onsubmit: (event) => event.preventDefault() }, row, error);
}
