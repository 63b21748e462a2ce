// A node's effects, and the decisions that they wait for.

import { button, h } from "./dom.js";
import { asText, badge } from "./format.js";
import { act, state } from "./state.js";

const TONES = { applied: "reused", waiting: "executed", pending: "executed", unknown: "conflict", conflict: "conflict" };

export const isBeingSent = ({ reason }) => reason === "it is being sent";

function effect({ node, key, action, status, reason, text, receipt, approved_by }) {
  const settle = (label, applied) =>
    button(label, () => act("settle", { node, key, applied }), { "data-key": `${label} ${key}` });
  return h(
    "li.effect",
    {},
    h("p", {}, isBeingSent({ reason }) ? badge("running", "sending") : badge(TONES[status] ?? "skipped", status), ` ${action} `, h("code", {}, key)),
    reason && !isBeingSent({ reason }) && h("p.muted", {}, reason),
    text !== null && h("pre", {}, text),
    receipt !== null && h("p.muted", {}, `Receipt: ${asText(receipt)}`),
    approved_by && h("p.muted", {}, `Approved by ${approved_by}`),
    status === "unknown" && !state.run && h("div.actions", {}, settle("It went through", true), settle("It did not", false)),
  );
}

/** A removal that waits for a failed node. No approval ends that wait. */
export const followsFailure = ({ reason }) => Boolean(reason?.startsWith("its removal waits"));

/** The approval names the digest of the very records that are drawn beside its button. */
export function effectList({ name, digest, effects }) {
  const isWaiting = !state.run && effects.some((each) => each.status === "waiting" && !followsFailure(each));
  const approve = () => act("approve", { node: name, digest });
  return [h("ul", {}, effects.map(effect)), isWaiting && h("div.actions", {}, button("Approve", approve, { class: "primary" }))];
}
