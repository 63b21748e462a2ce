// How each box is marked: by the run on show, by the run that is going, or by what has yet to replay.

import { isBeingSent } from "./effects.js";
import { STATUSES, count, figure, nodeOf } from "./format.js";
import { isHalted, isIdle } from "./state.js";

const EFFECTS = { waiting: "needs approval", pending: "effect pending", unknown: "effect unknown" };
const OUTDATED = { will: "out of date", may: "may change" };

function settled(node) {
  if (node.kind === "input") return { status: "input", words: "input" };
  const status = node.conflict && node.status !== "failed" ? "conflict" : (node.status ?? "idle");
  if (status === "executed" && isIdle()) return { status: "reused", words: "reused" };
  const words = status === "conflict" && !node.items ? "in conflict" : node.detail || "not run";
  return { status, words: isHalted() ? words.replace("reused", "kept") : words };
}

function going({ name }, { nodes, going: { counts } }) {
  const event = Object.hasOwn(nodes, name) ? nodes[name] : "queued";
  if (event === "queued") return { status: "idle", words: "queued" };
  if (event !== "started") return { status: event, words: event };
  return { status: "running", words: Object.hasOwn(counts, name) ? counts[name].map(figure).join(" of ") : "running" };
}

/** In the order in which one member's mark speaks for a folded group. */
const URGENCY = ["failed", "running", "conflict", "will", "may", "executed", "idle", "pinned", "skipped", "reused", "kept"];

function together(all) {
  const marks = all.filter(({ status }) => status !== "input");
  const rank = ({ preview, status }) => URGENCY.indexOf(preview ?? status);
  const first = marks.reduce((best, each) => (rank(each) < rank(best) ? each : best), marks[0] ?? all[0]);
  const tone = first.preview ?? first.status;
  const share = `${marks.filter((each) => rank(each) === rank(first)).length} of ${marks.length}`;
  const words = `${share} ${{ will: "to run", may: "may run", kept: "stay", conflict: "clash" }[tone] ?? STATUSES[tone]?.[1] ?? first.words}`;
  return { ...first, words, text: words, flag: all.find(({ flag }) => flag)?.flag };
}

/** The inputs and nodes, whether or not they are folded away. */
export const leavesOf = ({ nodes }) => nodes.flatMap((node) => node.members ?? [node]);

const foresightsOf = (preview) =>
  new Map([
    ...(preview?.may_run ?? []).map((name) => [nodeOf(name), "may"]),
    ...(preview?.will_run ?? []).map((name) => [nodeOf(name), "will"]),
  ]);

/** By name: `status`, the `text` under the name, the same in `words`, a `preview` and a `flag`. */
export function marksOf({ data, live, preview, visiting }) {
  const isGoing = !visiting && live?.going?.counts && !live.going.sending;
  const [foreseen, outdated] = [preview, data.outdated].map(foresightsOf);
  const flags = new Map(
    data.outcome.effects
      .filter(({ status }) => EFFECTS[status] && !isGoing)
      .map((effect) => [effect.node, isBeingSent(effect) ? "sending" : EFFECTS[effect.status]]),
  );
  const asking = new Set(visiting || isGoing ? [] : data.questions.map(({ node }) => nodeOf(node)));
  const left = new Map();
  for (const name of data.outdated?.will_run ?? []) if (name !== nodeOf(name)) left.set(nodeOf(name), (left.get(nodeOf(name)) ?? 0) + 1);
  function markOf(node) {
    let { status, words } = settled(node);
    let foresight = null;
    if (node.kind !== "input" && isGoing) {
      ({ status, words } = going(node, live));
    } else if (node.kind !== "input" && preview) {
      foresight = foreseen.get(node.name) ?? "kept";
      words = STATUSES[foresight]?.[1] ?? "stays";
    } else if (outdated.has(node.name) && (["executed", "reused"].includes(status) || words === "skipped")) {
      foresight = outdated.get(node.name);
      words = OUTDATED[foresight];
    } else if (status === "idle" && left.has(node.name)) {
      words = `${count(left.get(node.name), "item")} left`;
    }
    const glyph = STATUSES[foresight ?? status]?.[0];
    const flag = flags.get(node.name) ?? (asking.has(node.name) ? "needs an answer" : undefined);
    return { status, words, text: glyph ? `${glyph} ${words}` : words, preview: foresight, flag };
  }
  const marks = new Map(leavesOf(data.graph).map((node) => [node.name, markOf(node)]));
  for (const { name, members } of data.graph.nodes) if (members) marks.set(name, together(members.map((each) => marks.get(each.name))));
  return marks;
}
