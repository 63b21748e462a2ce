// Figures, statuses and differences, in words.

import { h } from "./dom.js";

export const STATUSES = {
  executed: ["●", "executed"],
  reused: ["✓", "reused"],
  pinned: ["◆", "pinned"],
  conflict: ["▲", "in conflict"],
  skipped: ["○", "skipped"],
  failed: ["✕", "failed"],
  running: ["▸", "running"],
  will: ["»", "will replay"],
  may: ["?", "may replay"],
};

export const statusText = (status) => STATUSES[status]?.join(" ") ?? status;
export const badge = (status, text = statusText(status)) => h("span.badge", { "data-tone": status }, text);
export const figure = (number) => number.toLocaleString("en");
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
export const short = (hash) => hash?.slice(0, 8) ?? "";
export const nodeOf = (name) => name.split("[")[0];

export const duration = (seconds) =>
  seconds >= 1 ? `${seconds.toFixed(1)} s` : seconds >= 0.001 ? `${Math.round(seconds * 1000)} ms` : "under 1 ms";

/** To the cent, or to three digits where that is finer, so that only nothing reads as $0.00. */
export function dollars(cost) {
  const digits = Number(cost) ? Math.min(20, Math.max(2, 2 - Math.floor(Math.log10(cost)))) : 2;
  return `$${Number(cost).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}

export const cost = (usage) =>
  `${count(usage.calls, "call")}, ${count(usage.input_tokens + usage.output_tokens, "token")}` +
  (usage.calls && usage.cost !== null ? `, ${dollars(usage.cost)}` : "");

/** The line above a model call, a step or a tool. */
export function callFacts({ kind, model, name, input_tokens, output_tokens, seconds, cost, saved, error }) {
  const isCall = kind === "call";
  const facts = [
    isCall ? model || name || "model" : `${kind} ${name}`,
    isCall && `${input_tokens} in, ${output_tokens} out`,
    isCall && cost !== null && dollars(cost),
    saved ? `saved, not ${isCall ? "paid" : "run"} again` : duration(seconds),
    error && "failed",
  ];
  return facts.filter(Boolean).join(" · ");
}

export function listed(names, most = 8) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest.toLocaleString("en")} more` : "");
}

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

const MARKS = { removed: "del", added: "ins" };
const CONTEXT_LINES = 3;

/** Indents and line ends stay unmarked. */
const marked = (tag, text) => text.split(/(\S(?:.*\S)?)/).map((part, index) => (index % 2 ? h(tag, {}, part) : part));

function folded(text, isFirst, isLast) {
  const lines = text.split("\n");
  const [from, to] = [isFirst ? 0 : CONTEXT_LINES, lines.length - (isLast ? 0 : CONTEXT_LINES)];
  if (to - from <= CONTEXT_LINES) return text;
  const gap = h("span.muted", {}, `⋯ ${to - from} lines are the same\n`);
  return [lines.slice(0, from).map((line) => `${line}\n`), gap, lines.slice(to).join("\n")];
}

export function wordDiff(pieces) {
  const piece = ([kind, text], index) =>
    MARKS[kind] ? marked(MARKS[kind], text) : folded(text, index === 0, index === pieces.length - 1);
  return h("pre.diff", {}, pieces.map(piece));
}
