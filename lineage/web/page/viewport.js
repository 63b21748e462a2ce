// Panning and zooming, and the overview that shows where the window is on a large graph.

import { byId } from "./dom.js";

const LARGEST = 2;
const LEGIBLE = 0.6;
const COMFORTABLE = 0.8;
const DRAG_PX = 4;
const [canvas, surface, scene, overview] = ["canvas", "graph", "scene", "overview"].map(byId);
const view = { x: 0, y: 0, scale: 1 };
let size = null;
let isFitted = true;
let room = { width: 1, height: 1 };

/** A small graph is worth seeing whole even in small type. */
const legible = () => (size.nodes.length > 40 ? LEGIBLE : LEGIBLE * 0.7);
const fittingScale = () => Math.min(1.1, (room.width - 8) / size.width, (room.height - 8) / size.height);

function apply() {
  const { x, y, scale } = view;
  const [width, height] = [room.width / scale, room.height / scale];
  scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  surface.classList.toggle("far", scale < 0.3);
  const frame = { x: -x / scale, y: -y / scale, width, height };
  for (const [name, value] of Object.entries(frame)) byId("window").setAttribute(name, value);
  overview.classList.toggle("unneeded", width >= size.width && height >= size.height);
}

function centre(x, y, scale = view.scale) {
  Object.assign(view, { scale, x: room.width / 2 - x * scale, y: room.height / 2 - y * scale });
  isFitted = false;
  apply();
}

export function fit() {
  if (!size) return;
  centre(size.width / 2, size.height / 2, fittingScale());
  isFitted = true;
}

export function zoom(factor, x = room.width / 2, y = room.height / 2) {
  if (!size) return;
  const scale = Math.min(LARGEST, Math.max(Math.min(0.2, fittingScale()), view.scale * factor));
  const ratio = scale / view.scale;
  Object.assign(view, { scale, x: x - (x - view.x) * ratio, y: y - (y - view.y) * ratio });
  pan(0, 0);
}

function pan(dx, dy) {
  if (!size) return;
  Object.assign(view, { x: view.x + dx, y: view.y + dy });
  isFitted = false;
  apply();
}

/** Brings a node into the window at a size that can be read, and moves nothing if it is there already. */
export function reveal(node) {
  const { width, height } = size.box;
  const [left, top] = [node.x * view.scale + view.x, node.y * view.scale + view.y];
  const isInside =
    left >= 0 && top >= 0 && left + width * view.scale <= room.width && top + height * view.scale <= room.height;
  if (isInside && view.scale >= legible()) return;
  const scale = view.scale < legible() ? COMFORTABLE : view.scale;
  const kept = (middle, whole, seen) =>
    whole <= seen ? whole / 2 : Math.min(Math.max(middle, seen / 2), whole - seen / 2);
  centre(
    kept(node.x + width / 2, size.width, room.width / scale),
    kept(node.y + height / 2, size.height, room.height / scale),
    scale,
  );
}

/** The whole of a new graph if its names can be read that way, and otherwise the part around `node`. */
export function frame(graph, node) {
  size = graph;
  room = canvas.getBoundingClientRect();
  overview.setAttribute("viewBox", `0 0 ${graph.width} ${graph.height}`);
  fit();
  if (node && view.scale < legible()) reveal(node);
}

export function onResize(then) {
  new ResizeObserver(() => {
    room = canvas.getBoundingClientRect();
    if (!size) return;
    if (isFitted) fit();
    else apply();
    then();
  }).observe(canvas);
}

function zoomAt(factor, { clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  zoom(factor, clientX - left, clientY - top);
}

const pointers = new Map();
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

surface.addEventListener("pointerdown", (event) => event.button === 0 && pointers.set(event.pointerId, event));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
surface.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last || (!surface.hasPointerCapture(event.pointerId) && distance(event, last) < DRAG_PX)) return;
  // Capturing also keeps the end of a drag from clicking the node under it.
  surface.setPointerCapture(event.pointerId);
  const other = [...pointers.values()].find((each) => each !== last);
  if (other) zoomAt(distance(event, other) / (distance(last, other) || 1), other);
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
  pointers.set(event.pointerId, event);
});
surface.addEventListener(
  "wheel",
  (event) => {
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && isFitted) return; // nothing is out of sight, so the page may scroll
    event.preventDefault();
    if (isZoom) zoomAt(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 120), event);
    else pan(-event.deltaX, -event.deltaY);
  },
  { passive: false },
);
for (const type of ["pointerdown", "pointermove"]) {
  overview.addEventListener(type, (event) => {
    if (event.buttons !== 1) return;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(overview.getScreenCTM().inverse());
    centre(x, y);
  });
}
byId("zoom-in").addEventListener("click", () => zoom(1.3));
byId("zoom-out").addEventListener("click", () => zoom(1 / 1.3));
byId("fit").addEventListener("click", fit);
