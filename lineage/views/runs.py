"""What one run did, and what it holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lineage.data.merge import Clash
from lineage.data.paths import address_text
from lineage.data.rendering import jsonable
from lineage.execution.usage import Usage, usage_data
from lineage.history import explain
from lineage.history.identity import identity
from lineage.history.run import Run, Waiting, view_of
from lineage.history.view import RunUsage, RunView, total, whole_cost
from lineage.store.records import Cost
from lineage.views.effects import effects_data, operations_data
from lineage.views.traces import trace_data

if TYPE_CHECKING:
    from lineage.engine.preview import Preview
    from lineage.pipelines import Conversation, Reply

Data = dict[str, Any]
STATUSES = ("executed", "reused", "skipped", "pinned", "failed")


def run_data(view: RunView | None) -> Data:
    """`why` covers what ran, failed, was restored or is in conflict. `None` stands for no run yet."""
    if view is None:
        empty: Data = {key: [] for key in (*STATUSES, "restored", "put_off", "conflicts", "effects")}
        return {
            "run": None,
            **empty,
            "clashes": {},
            "why": {},
            "usage": usage_data(total()),
            "saved": usage_data(total()),
        }
    data: Data = {"run": view.id, **{status: list(view.by_status.get(status, ())) for status in STATUSES}}
    data |= {"restored": _restored(view), "conflicts": list(view.conflicts)}
    data["put_off"] = [name for name in data["skipped"] if view.delay(name) == "put off"]
    data["clashes"] = clashes_data(view, view.conflicts)
    data["effects"] = effects_data(view.effects, view)
    notable = [name for key in ("executed", "restored", "failed", "conflicts") for name in data[key]]
    notable = [name for name in notable if name in view or name not in view.outline.effects]
    data["why"] = {
        name: explain.why(view, name) for name in (*notable, *filter(view.__contains__, view.notes))
    }
    usage = RunUsage(view)
    return data | {"usage": usage_data(usage), "saved": usage_data(usage.saved)}


def waiting_data(waiting: Waiting) -> Data:
    return run_data(view_of(waiting.run)) | {"questions": list(map(asdict, waiting.questions))}


def clashes_data(view: RunView, names: Iterable[str]) -> Data:
    """By merged pin, the three versions of each place that both sides changed."""
    found = {name: explain.clashes(view, name) for name in names}
    return {name: [Clash(*each)._asdict() for each in clashes] for name, clashes in found.items() if clashes}


def reply_data(reply: Reply) -> Data:
    return reply.model_dump(mode="json") | run_data(view_of(reply.run) if reply.run else None)


def outcome_data(run: Run, conversation: Conversation | None) -> Data:
    """A run with the conversation's reply to it, or else with the values that nothing reads."""
    view = view_of(run)
    if conversation is None:
        return run_data(view) | {"results": values_data(view, final_names(view))}
    from lineage.pipelines.conversation import reply_after

    return reply_after(conversation, run).model_dump(mode="json") | run_data(view)


def preview_data(preview: Preview) -> Data:
    runs = {"will_run": list(preview.will_run), "may_run": list(preview.may_run)}
    cost = usage_data(Usage(cost=preview.cost))["cost"]
    return runs | {"effects": effects_data(preview.effects), "cost": cost}


def _restored(view: RunView) -> list[str]:
    """The reused nodes that read something new, and whose result for it was in the store."""
    changed = set(view.state.changed_since(view.before))
    names = (name for node in view.nodes_of(changed) for name in view.names_of(node) if name in changed)
    if not (reused := {name: view.record(name) for name in names if view.status(name) == "reused"}):
        return []
    earlier = {(record.key, record.digest) for record in view.before.whole().values() if record}
    return [name for name, record in reused.items() if (record.key, record.digest) not in earlier]


def final_names(view: RunView) -> list[str]:
    """The nodes that have a value and that nothing reads."""
    return [name for name in view.outline.finals if (record := view.state.get(name)) and record.digest]


def all_names(view: RunView) -> list[str]:
    """The inputs, then the nodes, with a fan-out listed by its items."""
    return [*(name for name in view.outline.inputs if name in view), *view.listed()]


def values_data(view: RunView, names: list[str]) -> Data:
    """Not to be changed: small values are kept, since most are the same in the answer to the next edit."""
    state, shown = view.state, view.store.shown
    records = {name: each for name in names if (each := state.get(name)) and each.digest and name[0] != "["}
    values = {name: shown.get(record.digest or "") for name, record in records.items()}
    lacking = [name for name, value in values.items() if value is None]
    view.artifacts.prefetch(state, lacking)
    for name in lacking:
        values[name], record = jsonable(view.summary(name)), records[name]
        if record.digest and view.artifacts.is_small(record):
            shown.put(record.digest, values[name])
    return values


def node_data(view: RunView, name: str, *, trace: bool = False) -> Data:
    """One input, node or item. The cost is what making it took, in whichever run that was."""
    record, known = view.record(name), view.has_value(name)
    parts = list(view.names_of(name))
    costs = [view.cost(part) for part in parts] or [Cost()]
    data = {
        "name": name,
        "run": view.id,
        "status": view.status(name),
        "why": explain.why(view, name),
        "value": jsonable(view.summary(name)) if known else None,
        "identity": identity(view, name) if known else None,
        "digest": record.digest,
        "reads": {read.parameter: address_text(read.source, read.path) for read in record.reads},
        "seconds": sum(cost.seconds for cost in costs),
        "usage": usage_data(total(*costs)),
        "saved": usage_data(whole_cost(*(Cost(saved=cost.saved) for cost in costs))),
    }
    if trace:
        data["trace"] = [{"node": part, **each} for part in parts for each in trace_data(view.calls(part))]
        data["effects"] = operations_data(view, name)
    return data
