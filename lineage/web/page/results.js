// The parts of a node's panel that only some results have.

import { h } from "./dom.js";
import { badge, figure } from "./format.js";

const MOST_OBSERVED = 200;

/** What a revising node was told had changed. */
export function changeList(changes) {
  const change = ({ place, old, new: now }) =>
    h("li", {}, h("code", {}, place), " ", old && h("del", {}, old), now && h("ins", {}, now));
  return changes.length > 0 && [h("p.muted", {}, "What changed in its inputs:"), h("ul.changes", {}, changes.map(change))];
}

export function clashList(clashes) {
  const side = (term, text) => [h("dt", {}, term), h("dd", {}, text || h("span.muted", {}, "nothing"))];
  const clash = ({ place, base, yours, theirs }) =>
    h("dl.clash", {}, side("Where", place), side("It was", base), side("Yours", h("strong", {}, yours || "removed")), side("New result", theirs));
  return [clashes.map(clash), h("p.muted", {}, "Yours stands there. Everywhere else, the two were merged.")];
}

export function observedList(observed) {
  const source = ({ label, absent, changed }) =>
    h("li.line", {}, h("code", {}, label), h("span", {}, absent && badge("skipped", "absent"), changed && badge("executed", "changed")));
  const shown = observed.toSorted((a, b) => b.changed - a.changed).slice(0, MOST_OBSERVED);
  const rest = observed.length - shown.length;
  return h("ul.items", {}, shown.map(source), rest > 0 && h("li.muted", {}, `and ${figure(rest)} more`));
}

export function sampleTable({ columns, rows }) {
  const row = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  const head = columns.length > 0 && h("thead", {}, row("th", columns));
  const table = h("table", {}, head, h("tbody", {}, rows.map((cells) => row("td", cells))));
  return [h("p.muted", {}, "How it starts:"), h("div.sample", { tabindex: 0 }, table)];
}
