// How each box is marked: by the run on show, by the run that is going, or by what an edit would replay.

import { STATUSES, nodeOf } from "./format.js";

// In the order in which one item's event speaks for its whole fan-out.
const LIVE = ["running", "failed", "executed", "reused", "skipped"];
const EFFECTS = { waiting: "needs approval", pending: "effect pending", unknown: "effect unknown" };

function liveStatuses(events) {
  const statuses = new Map();
  for (const [name, kind] of Object.entries(events)) {
    const status = LIVE.includes(kind) ? kind : "running";
    const known = statuses.get(nodeOf(name));
    if (!known || LIVE.indexOf(status) < LIVE.indexOf(known)) statuses.set(nodeOf(name), status);
  }
  return statuses;
}

function settled(node) {
  if (node.kind === "input") return { status: "input", words: "input" };
  const status = node.conflict && node.status !== "failed" ? "conflict" : (node.status ?? "idle");
  return { status, words: status === "conflict" && !node.items ? "in conflict" : node.detail || "not run" };
}

/** By name: `status`, the `text` under the name, the same in `words`, a `preview` and a `flag`. */
export function marksOf({ data, live, preview, visiting }) {
  const going = liveStatuses((!visiting && live) || {});
  const foreseen = new Map([
    ...(preview?.may_run ?? []).map((name) => [nodeOf(name), "may"]),
    ...(preview?.will_run ?? []).map((name) => [nodeOf(name), "will"]),
  ]);
  const flags = new Map(
    data.outcome.effects.filter(({ status }) => EFFECTS[status]).map(({ node, status }) => [node, EFFECTS[status]]),
  );
  function markOf(node) {
    let { status, words } = settled(node);
    let foresight = null;
    if (node.kind !== "input" && going.size) {
      status = going.get(node.name) ?? "idle";
      words = STATUSES[status]?.[1] ?? "…";
    } else if (node.kind !== "input" && preview) {
      foresight = foreseen.get(node.name) ?? "kept";
      words = STATUSES[foresight]?.[1] ?? "stays";
    }
    const glyph = STATUSES[foresight ?? status]?.[0];
    return { status, words, text: glyph ? `${glyph} ${words}` : words, preview: foresight, flag: flags.get(node.name) };
  }
  return new Map(data.graph.nodes.map((node) => [node.name, markOf(node)]));
}
