// Switching, creating and forking workspaces. Each has an address of its own.

import { listWorkspaces } from "./api.js";
import { openDialog, question } from "./dialogs.js";
import { h } from "./dom.js";
import { badge, listed, short } from "./format.js";
import { state } from "./state.js";

const addressOf = (name) => `?${new URLSearchParams({ workspace: name })}`;

function checked(name) {
  if (name.includes("/") || /^\.\.?$/.test(name)) throw new Error("A name has no slash, and is not . or ..");
  return name;
}

export async function openWorkspaces() {
  const { workspaces } = await listWorkspaces();
  const row = ({ name, head, unfinished }) =>
    h(
      "li.line",
      {},
      h("a", { href: addressOf(name) }, name),
      name === state.data?.workspace && badge("running", "open"),
      unfinished && badge("failed", "unfinished"),
      h("code.muted", {}, short(head)),
    );
  openDialog("Workspaces", [
    h("ul.workspaces", {}, workspaces.map(row)),
    question("New workspace", "Create", (name) => location.assign(addressOf(checked(name)))),
  ]);
}

export function openFork() {
  async function fork(name) {
    await state.api.post("fork", { name: checked(name) });
    location.assign(addressOf(name));
  }
  const waiting = state.data.outcome.effects.filter(({ status }) => status === "waiting" || status === "pending");
  const names = listed(waiting.map(({ node, key }) => `${key} (${node})`));
  openDialog("Fork this workspace", [
    h("p.muted", {}, "The copy has the same history, and goes its own way from the latest run. Nothing is executed."),
    names && h("p.warning", { "data-tone": "executed" }, `Not sent yet: ${names}. The copy will wait to send that too, so if you approve it in both, it goes out twice.`),
    question("Name of the copy", "Fork", fork),
  ]);
}
