// The boxes and edges, where the server put them.

import { byId, svg } from "./dom.js";
import { nodeOf } from "./format.js";
import { marksOf } from "./marks.js";
import { state, toggleFold, update, watch } from "./state.js";
import { frame, onResize, reveal } from "./viewport.js";

/** By name: the `node`, its `element` and parts, and its present `mark`. */
export const boxes = new Map();
/** By name of an input or node, the folded group that stands for it. */
const foldedInto = new Map();
let drawnShape = null;
let tabStop = null;

export const boxFor = (name) => boxes.get(foldedInto.get(nodeOf(name)) ?? nodeOf(name));

async function fold(group) {
  await toggleFold(group);
  const title = [...byId("folds").children].find((each) => each.dataset.group === group);
  (title ?? boxes.get(`${group}/`)?.element)?.focus({ preventScroll: true });
}

function titleOf({ name, label, x, y, width }) {
  function onkeydown(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    fold(name);
  }
  const about = { role: "button", tabindex: 0, "aria-label": `Fold ${name}`, "aria-expanded": "true", "data-group": name };
  return svg(
    "g",
    { class: "fold", ...about, transform: `translate(${x} ${y})`, onclick: () => fold(name), onkeydown },
    svg("rect", { width, height: 23, rx: 9 }),
    svg("text", { x: 9, y: 16 }, `▾ ${label}`),
  );
}

function boxOf(node, { width, height }) {
  const outline = { width, height, rx: node.kind === "input" ? height / 2 : 7 };
  const detail = svg("text", { class: "detail", x: width / 2, y: 34 });
  const about = { "data-node": node.name, "aria-expanded": node.members && "false" };
  const element = svg(
    "g",
    { class: "box", role: "button", tabindex: -1, ...about, transform: `translate(${node.x} ${node.y})` },
    svg("title", {}, node.name),
    node.items && svg("rect", { x: 4, y: 4, ...outline }),
    node.members && svg("rect", { class: "around", x: -4, y: -4, width: width + 8, height: height + 8, rx: 10 }),
    svg("rect", outline),
    svg("text", { class: "name", x: width / 2, y: 19 }, node.members && "▸ ", node.label),
    detail,
  );
  return { node, element, detail, dot: svg("rect", { x: node.x, y: node.y, width, height }) };
}

function build(graph) {
  const focused = document.activeElement?.dataset?.node;
  boxes.clear();
  for (const node of graph.nodes) boxes.set(node.name, boxOf(node, graph.box));
  const group = (children) => svg("g", {}, children);
  byId("frames").replaceChildren(...graph.frames.map(({ x, y, width, height }) => svg("rect", { x, y, width, height, rx: 10 })));
  byId("folds").replaceChildren(...graph.frames.map(titleOf));
  byId("edges").replaceChildren(group(graph.paths.map((d) => svg("path", { d }))));
  byId("boxes").replaceChildren(group([...boxes.values()].map((box) => box.element)));
  byId("overview").firstChild.replaceChildren(group([...boxes.values()].map((box) => box.dot)));
  byId("graph").classList.toggle("dense", graph.paths.length > 150);
  setTabStop(boxes.get(focused) ?? boxes.values().next().value);
  boxes.get(focused)?.element.focus({ preventScroll: true });
}

function draw() {
  const { graph } = state.data;
  const places = graph.nodes.map((node) => [node.name, node.x, node.y]);
  const layout = JSON.stringify([places, graph.paths]);
  foldedInto.clear();
  for (const { name, members = [] } of graph.nodes) for (const each of members) foldedInto.set(each.name, name);
  const fanOuts = JSON.stringify(graph.nodes.map((node) => Boolean(node.items)));
  if (layout !== drawnShape?.layout || fanOuts !== drawnShape.fanOuts) build(graph);
  const first = (status) => graph.nodes.find((node) => node.status === status);
  if (layout !== drawnShape?.layout) frame(graph, first("failed") ?? first("executed") ?? graph.nodes[0]);
  drawnShape = { layout, fanOuts };
  for (const node of graph.nodes) boxes.get(node.name).node = node;
  drawMarks();
}

function drawMarks() {
  const marks = marksOf(state);
  for (const [name, box] of boxes) paint(box, marks.get(name));
}

function paint(box, mark) {
  if (JSON.stringify(mark) === JSON.stringify(box.mark)) return;
  const { element, dot } = box;
  box.mark = mark;
  element.dataset.status = mark.status;
  element.dataset.tone = dot.dataset.tone = mark.preview ?? mark.status;
  if (mark.preview) element.dataset.preview = mark.preview;
  else delete element.dataset.preview;
  element.setAttribute("aria-label", [box.node.name, mark.words, mark.flag].filter(Boolean).join(", "));
  box.detail.textContent = mark.text;
  element.querySelector(".flag")?.remove();
  if (mark.flag) element.append(flagOf(mark.flag, state.data.graph.box));
}

const flagOf = (text, { width, height }) =>
  svg(
    "g",
    { class: "flag", transform: `translate(${width / 2} ${height})` },
    svg("rect", { x: -54, y: -4, width: 108, height: 17, rx: 8.5 }),
    svg("text", { y: 8 }, text),
  );

const selectedBox = () => (state.selected === null ? undefined : boxFor(state.selected));

function drawSelection() {
  const { edges, paths } = state.data.graph;
  const box = selectedBox();
  byId("boxes").querySelector("[aria-current]")?.removeAttribute("aria-current");
  box?.element.setAttribute("aria-current", "true");
  const near = paths.filter((_, index) => edges[index].includes(box?.node.name));
  byId("near-edges").replaceChildren(svg("g", {}, near.map((d) => svg("path", { d }))));
}

function setTabStop(box) {
  tabStop?.element.setAttribute("tabindex", -1);
  box?.element.setAttribute("tabindex", 0);
  tabStop = box;
}

export function focusNode(name) {
  const box = boxFor(name);
  if (!box) return;
  reveal(box.node);
  box.element.focus({ preventScroll: true });
}

export function openNode(name) {
  update({ selected: name });
  if (selectedBox()) reveal(selectedBox().node);
}

/** Opens a node, or unfolds a group. */
export const openBox = ({ name, members }) => (members ? fold(name.slice(0, -1)) : openNode(name));

export const boxAt = (event) => boxes.get(event.target.closest(".box")?.dataset.node);

watch(["data"], draw);
watch(["live", "preview", "idle"], () => state.data && drawMarks());
watch(["data", "selected"], drawSelection);
watch(["preview"], ({ preview }) => {
  const box = boxFor(preview?.will_run[0] ?? "");
  if (box) reveal(box.node);
});
onResize(() => selectedBox() && reveal(selectedBox().node));
// On the canvas, since an SVG element with a focus listener becomes a tab stop.
byId("canvas").addEventListener("focusin", (event) => {
  const box = boxAt(event);
  if (!box) return;
  setTabStop(box);
  if (box.element.matches(":focus-visible")) reveal(box.node);
});
byId("canvas").addEventListener("click", (event) => boxAt(event) && openBox(boxAt(event).node));
