// A node that the present run has not finished: its items, and its calls and tools as they happen.

import { button, fillIfChanged, h } from "./dom.js";
import { badge, callFacts, count, figure, nodeOf, statusText } from "./format.js";
import { openNode } from "./graph.js";
import { state, watch } from "./state.js";

const BY_NUMBER = new Intl.Collator("en", { numeric: true });
const [line, items, calls] = [h("p.why"), h("ul.items"), h("section", { "aria-label": "Calls and steps" })];
const element = h("div.going", {}, line, items, calls);
/** Rows stay, so that a click on one outlasts an event. */
const rows = new Map();
let shown = null;

/** `running` or `queued`; nothing once it has a result, or if no run is on show. */
export function stageOf(name) {
  const nodes = (name !== null && !state.visiting && state.live?.nodes) || {};
  const own = Object.hasOwn(nodes, name) ? nodes[name] : nodes[nodeOf(name ?? "")] === "queued" && "queued";
  return { started: "running", queued: "queued" }[own];
}

function call(each) {
  const { kind, name, sent, got, error, going } = each;
  return h(
    "div.call",
    { "data-going": going },
    h("p", {}, going ? [badge("running"), ` ${kind === "call" ? name : `${kind} ${name}`}`] : callFacts(each)),
    h("p.excerpt", {}, sent),
    error ? h("p.error", {}, error) : got && h("pre", {}, got),
  );
}

function drawItems(nodes) {
  const names = Object.keys(nodes).filter((name) => name !== shown && nodeOf(name) === shown);
  for (const name of names.sort(BY_NUMBER.compare)) {
    const event = nodes[name];
    if (!rows.has(name)) {
      rows.set(name, h("li.line", {}, button(name, () => openNode(name), { class: "link" }), badge("running")));
      items.append(rows.get(name));
    }
    const [mark, status] = [rows.get(name).lastChild, event === "started" ? "running" : event];
    mark.dataset.tone = status;
    mark.textContent = statusText(status);
  }
}

function draw() {
  if (!stageOf(shown)) return;
  const { nodes, going } = state.live;
  const [made, all] = going.counts[shown] ?? [];
  const trace = going.calls[shown] ?? [];
  const words = stageOf(shown) === "queued" ? "The run has yet to come to it." : "It is running.";
  fillIfChanged(line, all ? `${figure(made)} of ${count(all, "item")} done.` : words);
  drawItems(nodes);
  const scroller = element.parentElement;
  const isAtEnd = scroller && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  const earlier = trace[0]?.number > 1 && h("p.muted", {}, `${figure(trace[0].number - 1)} earlier, shown when it ends`);
  fillIfChanged(calls, trace.length > 0 && [h("h3", {}, "Calls and steps"), earlier, trace.map(call)]);
  if (isAtEnd && trace.length) scroller.scrollTop = scroller.scrollHeight;
}

let run = null;

export function goingPanel(name) {
  if (name !== shown || run !== state.live?.going?.id) {
    rows.clear();
    items.replaceChildren();
  }
  [shown, run] = [name, state.live?.going?.id];
  draw();
  return element;
}

watch(["live"], () => element.isConnected && draw());
