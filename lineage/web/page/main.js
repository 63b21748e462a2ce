// Starts the page, and wires its top bar. Each imported part draws itself when the state changes.

import "./theme.js";
import "./chat.js";
import "./facts.js";
import "./inputs.js";
import "./questions.js";
// After the panes, so that the graph is framed in the room that they leave.
import "./graph.js";
import "./notices.js";
import "./progress.js";
import "./navigation.js";
import "./node.js";

import { listWorkspaces } from "./api.js";
import { byId } from "./dom.js";
import { openHistory } from "./history.js";
import { act, discard, start, state, update, watch } from "./state.js";
import { openFork, openWorkspaces } from "./workspaces.js";

async function reporting(work) {
  try {
    await work();
  } catch (problem) {
    update({ error: problem.message });
  }
}

const BUTTONS = {
  workspace: openWorkspaces,
  undo: () => (state.data.unfinished ? discard() : act("undo")),
  redo: () => act("redo"),
  fork: openFork,
  history: openHistory,
};
for (const [id, work] of Object.entries(BUTTONS)) byId(id).addEventListener("click", () => reporting(work));

watch(["data", "live"], ({ data, visiting, live }) => {
  if (!data) return;
  document.title = `${data.workspace} · lineage`;
  byId("pipeline").textContent = data.pipeline;
  byId("undo").disabled = !data.can_undo || Boolean(visiting || live);
  byId("redo").disabled = !data.can_redo || Boolean(visiting || live);
  byId("fork").disabled = !data.head;
  byId("history").disabled = !data.head && !data.can_redo;
});
watch(["busy"], ({ busy }) => document.body.toggleAttribute("data-busy", busy));

reporting(async () => {
  const name = new URLSearchParams(location.search).get("workspace") || (await listWorkspaces()).pipeline;
  byId("workspace").textContent = name;
  await start(name);
});
