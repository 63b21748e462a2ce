// The conversation, and the box to add to it.

import { byId, fill, h, onEnter } from "./dom.js";
import { editButton, editorFor, strayEditor } from "./editor.js";
import { change, state, watch } from "./state.js";

const [list, field, error] = ["turns", "say", "say-error"].map(byId);
let sending = null;
let failed = null;
let drawnEnd = null;

const reply = (text) => text && h("li.reply", {}, h("p.bubble", { dir: "auto" }, text));
const keyOf = ({ turn }) => `turn:${turn}`;

function entry(each) {
  const { turn, text, edited } = each;
  if (turn === null) return h("li.edited", {}, `Edited ${edited.join(", ")}`);
  const options = () => ({ route: "rewrite", text, bodyOf: (typed) => ({ turn, text: typed }) });
  return h(
    "li.turn",
    {},
    editorFor(keyOf(each)) ?? [
      editButton(keyOf(each), `Edit turn ${turn}`, options),
      h("p.bubble", { dir: "auto", title: `Turn ${turn}` }, text),
    ],
  );
}

function draw() {
  const dialogue = state.data?.dialogue;
  byId("chat").hidden = !dialogue;
  if (!dialogue) return;
  const { opening, entries } = dialogue;
  fill(list, () => [
    reply(opening),
    entries.map((each) => [entry(each), reply(each.reply)]),
    strayEditor("turn:", entries.map(keyOf)),
    sending?.count === entries.length && h("li.turn.sending", {}, h("p.bubble", {}, sending.text)),
  ]);
  const end = `${entries.length} ${sending?.text}`;
  if (end !== drawnEnd) list.scrollTop = list.scrollHeight;
  drawnEnd = end;
  if (failed !== null && entries.length > failed.count && entries.at(-1).text === failed.text) {
    // It went through after all: the run was resumed, or only the answer was lost.
    if (field.value === failed.text) field.value = "";
    error.textContent = "";
    failed = null;
  }
}

async function send() {
  const text = field.value;
  if (!text.trim() || state.busy) return;
  sending = { text, count: state.data.dialogue.entries.length };
  field.value = error.textContent = "";
  failed = null;
  draw();
  try {
    byId("spoken").textContent = (await change("say", { text })).text ?? "";
  } catch (problem) {
    field.value = [text, field.value].filter(Boolean).join("\n");
    error.textContent = problem.message;
    failed = sending;
  }
  sending = null;
  draw();
}

// A notice or an error takes room from the list, and must not hide the latest reply.
new ResizeObserver(() => state.editor || (list.scrollTop = list.scrollHeight)).observe(list);
watch(["data", "editor"], draw);
watch(["busy", "visiting"], ({ busy, visiting }) => {
  field.disabled = byId("send").disabled = Boolean(visiting);
  byId("send").setAttribute("aria-disabled", busy);
});
onEnter(field, send);
field.addEventListener("input", () => (error.textContent = ""));
byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  send();
  field.focus();
});
