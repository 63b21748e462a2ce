// The conversation as the store has recorded it, and the box to add to it.

import { button, byId, fill, h, onEnter } from "./dom.js";
import { editButton, editorFor, strayEditor } from "./editor.js";
import { badge } from "./format.js";
import { act, change, state, watch } from "./state.js";

export const EVENTS = { handoff: ["conflict", "needs a person"], cancelled: ["skipped", "cancelled"] };
const CAPTIONS = {
  undo: "Undo",
  redo: "Redo",
  discard: "Discarded the unfinished run",
  resume: "Resumed",
  reparse: "Read the turns again",
  effects: "Effects approved or settled",
  unrecorded: "No reply was recorded. As things stand:",
};

const [list, field, error] = ["turns", "say", "say-error"].map(byId);
let sending = null;
let failed = null;
let drawnEnd = null;

const keyOf = ({ turn }) => `turn:${turn}`;
const bubble = (text, title) => h("p.bubble", { dir: "auto", title }, text);
const caption = (text) => h("li.edited", {}, text);
const editOf = ({ edited, confirms }) => (confirms ? "Confirmed" : `Edited ${edited.join(", ")}`);
const isRewriting = () => Boolean(list.querySelector(".editor"));
const isRunning = () => Boolean(state.busy || state.live);

function reply({ reply, event, before_rewrite, undone }) {
  const mark = undone ? "Undone" : before_rewrite && "From before the rewrite";
  return (
    reply &&
    h("li.reply", { "data-past": Boolean(mark) }, bubble(reply), mark && h("span.mark", {}, mark), event && badge(...EVENTS[event]))
  );
}

function entry(each) {
  const { turn, text, first_said } = each;
  if (turn === null) return caption(editOf(each));
  const options = () => ({ route: "rewrite", text, bodyOf: (typed) => ({ turn, text: typed }) });
  return h(
    "li.turn",
    {},
    editorFor(keyOf(each)) ?? [
      editButton(keyOf(each), `Edit turn ${turn}`, options),
      h("div.words", {}, bubble(text, `Turn ${turn}`), first_said && h("span.mark", {}, `First said: ${first_said}`)),
    ],
  );
}

/** A message or an edit that is no part of the conversation as it stands. */
function lapsed(each, fate) {
  if (each.edited) return caption(`${editOf(each)}: ${fate.toLowerCase()}`);
  const again = () => {
    field.value = [each.text, field.value].filter(Boolean).join("\n");
    field.focus();
  };
  const offer = !each.undone && !state.visiting && button("Put it back in the box", again, { class: "chip" });
  return h("li.lapsed", {}, bubble(each.text), h("div.actions", {}, h("span.muted", {}, fate), offer));
}

function aside(each) {
  const { action, turn, text, undone } = each;
  if (action === "dropped") return lapsed(each, "Did not go through");
  if (action === "discarded") return lapsed(each, "Discarded");
  if (action === "added") return [undone && lapsed(each, "Undone"), reply(each)];
  if (action === "rewritten") return [caption(`Rewrote ${turn === undefined ? "a turn" : `turn ${turn}`}: ${text}`), reply(each)];
  return [caption(CAPTIONS[action] ?? action[0].toUpperCase() + action.slice(1)), reply(each)];
}

function unfinished(each, index, all) {
  const waits = state.data.questions.length > 0;
  const hasFailed = !isRunning() && !waits;
  const what = each.edited ? editOf(each) : each.rewrites ? `Rewrite: ${each.text}` : each.text;
  return h(
    "li.unfinished",
    { "data-failed": hasFailed },
    bubble(what),
    index === all.length - 1 &&
      h(
        "div.actions",
        {},
        h("span.muted", {}, isRunning() ? "Working…" : waits ? "Waits for an answer" : "Not gone through yet"),
        hasFailed && button("Try again", () => act("resume"), { "aria-label": "Try this again" }),
      ),
  );
}

function confirmation({ reply: { token }, unfinished }) {
  if (!token || state.visiting || sending || unfinished.length) return null;
  const confirm = () => state.busy || act("confirm", { token });
  return h("li.reply", {}, h("div.actions", {}, button("Confirm", confirm, { class: "primary" })));
}

/** Whether the store has a message that was sent when there were `count` entries and `asideCount` asides. */
function hasArrived({ text, count, asideCount }, { entries, asides, unfinished }) {
  return [...entries.slice(count), ...asides.slice(asideCount), ...unfinished].some((each) => each.text === text);
}

function draw() {
  const dialogue = state.data?.dialogue;
  byId("chat").hidden = !dialogue;
  if (!dialogue) return;
  const { opening, entries, asides } = dialogue;
  const after = Array.from({ length: entries.length + 1 }, () => []);
  for (const each of asides) after[each.after].push(each);
  fill(list, () => [
    reply({ reply: opening }),
    after[0].map(aside),
    entries.map((each, index) => [entry(each), reply(each), after[index + 1].map(aside)]),
    strayEditor("turn:", entries.map(keyOf)),
    confirmation(dialogue),
    dialogue.unfinished.map(unfinished),
    sending && !hasArrived(sending, dialogue) && h("li.turn.sending", {}, bubble(sending.text)),
  ]);
  const end = `${list.childElementCount} ${entries.length} ${sending?.text}`;
  if (end !== drawnEnd && !isRewriting()) [list.scrollTop, drawnEnd] = [list.scrollHeight, end];
  if (failed && !state.visiting && hasArrived(failed, dialogue)) {
    // Only its answer was lost.
    if (`${field.value}\n`.startsWith(`${failed.text}\n`)) field.value = field.value.slice(failed.text.length + 1);
    error.textContent = "";
    failed = null;
    state.api.forgetUnanswered();
  }
}

async function send() {
  const text = field.value;
  if (!text.trim() || state.busy) return;
  const { entries, asides } = state.data.dialogue;
  sending = { text, count: entries.length, asideCount: asides.length };
  field.value = error.textContent = "";
  failed = null;
  draw();
  try {
    byId("spoken").textContent = (await change("say", { text })).text ?? "";
  } catch (problem) {
    if (hasArrived(sending, state.data.dialogue)) {
      state.api.forgetUnanswered();
    } else {
      field.value = [text, field.value].filter(Boolean).join("\n");
      error.textContent = problem.message;
      failed = sending;
    }
  }
  sending = null;
  draw();
}

// A notice or an error takes room from the list, and must not hide the latest reply.
new ResizeObserver(() => isRewriting() || (list.scrollTop = list.scrollHeight)).observe(list);
watch(["data", "editor"], draw);
let wasRunning = false;
watch(["busy", "live"], () => {
  if (wasRunning !== (wasRunning = isRunning())) draw();
});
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
