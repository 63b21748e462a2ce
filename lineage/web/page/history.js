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

/** A conversation's runs by what was said, and a pipeline's by what was edited. */
function title({ action, said }) {
  if (said?.edited) return said.confirms ? "Confirmed" : `Edited ${said.edited.join(", ")}`;
  if (said?.text) return `${said.rewrites ? "Rewrote a turn: " : ""}“${said.text}”`;
  return action.replace(/^run (?=.)/, "Edited ").replace(/^./, (first) => first.toUpperCase());
}

function comparison({ old, new: next, changed, results, unchanged }) {
  const side = (label, { run, usage, saved }) =>
    row([`${label} `, h("code", {}, short(run))], cost(usage), `${cost(saved)}, ${duration(saved.seconds)}`);
  const finals = new Set(results);
  const others = Object.keys(changed).filter((name) => !finals.has(name));
  const changes = (names, mostOpen) =>
    names.map((name, index) =>
      h("details", { open: index < mostOpen }, h("summary", {}, h("code", {}, name)), wordDiff(changed[name].pieces)),
    );
  return [
    h("h3", {}, `${results.length + others.length} changed, ${unchanged.length} the same`),
    changes(results, MOST_OPEN),
    table(["Run", "Spent", "Saved by reuse"], [side("From", old), side("To", next)]),
    others.length > 0 && (results.length ? h("h3", {}, "On the way there") : h("p", {}, "The final results are the same.")),
    changes(others, 0),
    unchanged.length > 0 && h("p.muted", {}, `The same: ${listed(unchanged, 30)}`),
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

  function line(logged) {
    const { run, at, executed, head: isHead, undone } = logged;
    function show() {
      dialog.close();
      visit(isHead ? null : run);
    }
    return row(
      choice("old", "From", run),
      choice("new", "To", run),
      [
        h("div.line", {}, h("strong.what", { dir: "auto" }, title(logged)), h("span", {}, isHead && badge("running", "latest"), undone && badge("skipped", "undone"))),
        h("div.muted", {}, h("code", {}, short(run)), ` · ${TIME.format(new Date(at))} · ${count(executed.length, "step")} ran`),
      ],
      button("Show", show, { class: "quiet", "aria-label": `Show run ${short(run)}` }),
    );
  }

  const list = h("div.runs", {}, table(["From", "To", "Run", ""], runs.toReversed().map(line)));
  const dialog = openDialog("History", h("div.history", {}, list, result), { isWide: true });
  return compare();
}
