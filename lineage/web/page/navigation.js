// Getting about the graph: keys, finding by name, and the legend, whose entries step through their nodes.

import { button, byId, fill, onEnter } from "./dom.js";
import { STATUSES, nodeOf, statusText } from "./format.js";
import { boxAt, boxFor, boxes, focusNode, openBox, openNode } from "./graph.js";
import { leavesOf, marksOf } from "./marks.js";
import { isIdle, state, watch } from "./state.js";
import { fit, reveal, zoom } from "./viewport.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": () => zoom(1.3), "=": () => zoom(1.3), "-": () => zoom(1 / 1.3), 0: fit };
const find = byId("find");

/** The next row or column that way, and in it the box that is least to the side; so every box can be reached. */
function neighbour(from, [dx, dy]) {
  let best = null;
  for (const { node } of boxes.values()) {
    const [x, y] = [node.x - from.x, node.y - from.y];
    const [ahead, aside] = [x * dx + y * dy, Math.abs(x * dy + y * dx)];
    const distance = dy ? ahead * 4 + aside : ahead + aside * 20;
    if (ahead > 0 && (!best || distance < best.distance)) best = { node, distance };
  }
  return best?.node ?? from;
}

byId("canvas").addEventListener("keydown", (event) => {
  const node = boxAt(event)?.node;
  if (!node || event.ctrlKey || event.metaKey || event.altKey) return;
  if (DIRECTIONS[event.key]) focusNode(neighbour(node, DIRECTIONS[event.key]).name);
  else if (event.key === "Enter" || event.key === " ") openBox(node);
  else if (ZOOMS[event.key]) ZOOMS[event.key]();
  else return;
  event.preventDefault();
});

function openNext(names) {
  if (names.length) openNode(names[(names.indexOf(state.selected) + 1) % names.length]);
}

/** Inputs and nodes by name, and items by name where their node's does not match. */
function matching(wanted) {
  const { graph, outcome } = state.data;
  const has = (name) => name.toLowerCase().includes(wanted);
  const listed = ["failed", "executed", "pinned", "reused", "skipped"].flatMap((status) => outcome[status]);
  const nodes = leavesOf(graph).map(({ name }) => name);
  return [...nodes.filter(has), ...listed.filter((name) => has(name) && !has(nodeOf(name)) && boxFor(name))];
}

function markMatches() {
  const wanted = find.value.trim().toLowerCase();
  const matches = wanted && state.data ? matching(wanted) : [];
  const found = new Set(matches.map(boxFor));
  for (const box of boxes.values()) box.element.classList.toggle("unmatched", Boolean(wanted) && !found.has(box));
  byId("found").textContent = wanted && `${matches.length || "none"} found`;
  return matches.sort((a, b) => a.length - b.length);
}

find.addEventListener("input", () => {
  const [best] = markMatches();
  if (best) reveal(boxFor(best).node);
});
onEnter(find, () => openNext(markMatches()));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  find.select();
  find.focus();
});

/** A finished fan-out counts by its items, as the run's summary does. */
function countIn({ node, mark }, tone) {
  if (state.preview || state.live || isIdle() || tone === "conflict") return Number((mark.preview ?? mark.status) === tone);
  if (mark.preview) return 0;
  return node.items ? (node.items[tone] ?? 0) : Number(node.kind !== "input" && node.status === tone);
}

function legendEntry(tone, leaves) {
  const marked = leaves.filter((box) => countIn(box, tone) > 0);
  const total = marked.reduce((sum, box) => sum + countIn(box, tone), 0);
  return button(`${statusText(tone)}${total ? ` ${total.toLocaleString("en")}` : ""}`, () => openNext(marked.map(({ node }) => node.name)), {
    class: "badge",
    "data-tone": tone,
    "data-key": tone,
    disabled: !marked.length,
    title: marked.length ? "Open the next one" : null,
  });
}

watch(["data"], markMatches);
watch(["data", "live", "preview", "idle"], ({ data, preview }) => {
  if (!data) return;
  const marks = marksOf(state);
  const leaves = leavesOf(data.graph).map((node) => ({ node, mark: marks.get(node.name) }));
  const tones = Object.keys(STATUSES).filter((tone) => ["will", "may"].includes(tone) === Boolean(preview));
  fill(byId("legend"), () => tones.map((tone) => legendEntry(tone, leaves)));
});
