// Every run, and the comparison of any two.

import { openDialog } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { badge, cost, count, duration, listed, short, wordDiff } from "./format.js";
import { state, visit } from "./state.js";

const MOST_OPEN = 12;
const TIME = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

const table = (titles, rows) =>
  h("table", {}, h("thead", {}, h("tr", {}, titles.map((title) => h("th", {}, title)))), h("tbody", {}, rows));
const row = (...cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)));

function comparison({ old, new: next, changed, unchanged }) {
  const side = (label, { run, usage, saved }) =>
    row([`${label} `, h("code", {}, short(run))], cost(usage), `${cost(saved)}, ${duration(saved.seconds)}`);
  const changes = Object.entries(changed);
  const change = ([name, { pieces }], index) =>
    h("details", { open: index < MOST_OPEN }, h("summary", {}, h("code", {}, name)), wordDiff(pieces));
  return [
    table(["Run", "Spent", "Saved by reuse"], [side("From", old), side("To", next)]),
    h("h3", {}, `${changes.length} changed, ${unchanged.length} the same`),
    unchanged.length > 0 && h("p.muted", {}, `The same: ${listed(unchanged, 30)}`),
    changes.map(change),
  ];
}

export async function openHistory() {
  const { runs } = await state.api.get("runs");
  const head = runs.find((run) => run.head) ?? runs.at(-1);
  if (!head) return openDialog("History", h("p.muted", {}, "Nothing has run yet."));
  const chosen = { old: head.parent ?? head.run, new: head.run };
  const result = h("section.comparison", { "aria-label": "Comparison", tabindex: 0 });
  let requests = 0;

  async function compare() {
    const ticket = ++requests;
    const content = await state.api.get("compare", chosen).then(comparison, (problem) => h("p.error", {}, problem.message));
    if (ticket === requests) fill(result, () => content);
  }

  function choice(side, word, run) {
    function onchange() {
      chosen[side] = run;
      compare();
    }
    return h("input", { type: "radio", name: side, checked: chosen[side] === run, "aria-label": `${word} ${short(run)}`, onchange });
  }

  function line({ run, at, action, executed, head: isHead, undone }) {
    function show() {
      dialog.close();
      visit(isHead ? null : run);
    }
    return row(
      choice("old", "From", run),
      choice("new", "To", run),
      [
        h("div", {}, h("strong", {}, action), " ", h("code", {}, short(run)), " ", isHead && badge("running", "latest"), undone && badge("skipped", "undone")),
        h("div.muted", {}, `${TIME.format(new Date(at))} · ${count(executed.length, "step")} ran`),
      ],
      button("Show", show, { class: "quiet", "aria-label": `Show run ${short(run)}` }),
    );
  }

  const list = h("div.runs", {}, table(["From", "To", "Run", ""], runs.toReversed().map(line)));
  const dialog = openDialog("History", h("div.history", {}, list, result), { isWide: true });
  return compare();
}
