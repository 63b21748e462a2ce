// The bar that says what is running and where, with Stop. It stays in view on a small screen.

import { byId, fillIfChanged, h } from "./dom.js";
import { cost, count, figure, listed, nodeOf } from "./format.js";
import { state, update, watch } from "./state.js";

const [bar, stop] = ["progress-bar", "stop"].map(byId);
let asked = null;

function draw({ live, offline }) {
  byId("progress").hidden = !live || offline;
  if (!live) return;
  const { id, host, pid, sending, stopping, counts = {}, usage, saved } = live.going ?? {};
  const nodes = Object.keys(live.nodes).filter((name) => name === nodeOf(name));
  const running = nodes.filter((name) => live.nodes[name] === "started");
  const done = nodes.length - running.length - nodes.filter((name) => live.nodes[name] === "queued").length;
  const named = (name) => (counts[name] ? `${name} (${counts[name].map(figure).join(" of ")})` : name);
  const isStopping = stopping || (id && asked === id);
  const facts = [
    !sending && nodes.length > 0 && `${figure(done)} of ${count(nodes.length, "node")} done`,
    usage?.calls > 0 && cost(usage),
    saved?.calls > 0 && `saved ${cost(saved)}`,
    host && `on ${host}, process ${pid}`,
  ];
  fillIfChanged(byId("progress-text"), [
    h("strong", {}, isStopping ? "Stopping" : sending ? "Sending effects" : "Running"),
    ` ${listed(running.map(named), 3)} `,
    h("span.muted", {}, facts.filter(Boolean).join(" · ")),
  ]);
  const parts = Object.values(counts).reduce((sum, [made, all]) => sum + made / all, 0);
  if (nodes.length && !sending) bar.value = (done + parts) / nodes.length;
  else bar.removeAttribute("value");
  stop.hidden = Boolean(sending);
  stop.disabled = Boolean(isStopping);
}

stop.addEventListener("click", async () => {
  asked = state.live?.going?.id ?? null;
  draw(state);
  try {
    await state.api.stop(asked);
  } catch (problem) {
    update({ error: problem.message });
  }
  asked = null;
  draw(state);
});
watch(["live", "offline"], draw);
