"""A comparison looks only at the records that have changed, and does just what a whole one would."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from lineage import DefinitionError, EffectConflict, InputError, Pipeline, RunFailed
from lineage.effects import declared, focus, reconcile
from lineage.history.run import view_of
from lineage.nodes import Form
from lineage.pipelines import Dialogue
from lineage.store import ledger, ledger_rows
from lineage.store.memory import MemoryBackend
from lineage.upkeep.gc import collect_garbage
from lineage.views.effects import operations_data
from lineage.workspace import timeline_of


class Killed(BaseException):
    pass


class Table:
    def __init__(self):
        self.calls, self.faults = [], {}

    def apply(self, key, old, new, idempotency_key):
        self.calls.append((key, repr(old), repr(new), idempotency_key))
        if fault := self.faults.pop(key, None):
            raise fault("no")
        return len(self.calls)


def changed(value, code):
    if value == "bad":
        raise ValueError(value)
    return value if code == 0 or value != 1 else f"one, by code {code}"


def copying(is_fan_out, code=0, **options):
    pipeline = Pipeline("copying")
    pipeline.input("values", dict[str, int | float | str])
    pipeline.resource("table", Table)

    def item(values: int | float | str) -> int | float | str:
        return changed(values, code)

    def whole(values: dict[str, int | float | str]) -> dict[str, int | float | str]:
        return {key: changed(value, code) for key, value in values.items()}

    each = {"each": "values", "on_error": "skip"} if is_fan_out else {}
    pipeline.node(name="rows", effect="table", **each, **options)(item if is_fan_out else whole)
    return pipeline


def numbered(count):
    return {"values": {f"k{number}": number for number in range(count)}}


def story(seed):
    """The calls and the effects of some random edits, faults, deploys and approvals."""
    chance, table = random.Random(seed), Table()
    shape = {"is_fan_out": seed % 2 == 0, "approval": seed % 3 == 0}
    work = copying(**shape).open(store=":memory:", resources={"table": table})
    store, runs = timeline_of(work).store, [work.run(numbered(6))]
    values = numbered(6)["values"]
    for _ in range(40):
        act, key = chance.choice("eeeeedduraassfcn"), f"k{chance.randrange(8)}"
        with suppress(Killed, InputError, RunFailed):
            if act == "e":
                values[key] = chance.choice([1, 1, 1.0, 2, "x", "x", "bad"])
            elif act == "d":
                values = {k: v for k, v in values.items() if k != key and v != "bad"}
            elif act == "f":
                table.faults[key] = chance.choice([Killed, OSError, TimeoutError, EffectConflict])
                values[key] = chance.random()
            elif act == "c":
                shape["is_fan_out"] ^= chance.random() < 0.3
                shape["approval"] ^= chance.random() < 0.2
                settings = (
                    copying(code=chance.randrange(3), **shape)
                    .open(store=":memory:", resources={"table": table})
                    ._settings
                )
                work = type(work)(work.name, store, settings)
            if act == "a" and work.head and work.head.effects:
                runs.append(work.approve("rows", timeline_of(work).head(None).state.get("rows").digest))
            elif act == "s":
                runs.append(work.settle("rows", key, applied=chance.random() < 0.5))
            else:
                again = {"u": work.undo, "r": work.redo, "n": work.resume}.get(act)
                runs.append(again() if again else work.run({"values": values}))
    told = [run.effects for run in runs]  # only now: each is as it was when its run ended
    assert work.verify() == []
    return table.calls, told


@pytest.mark.parametrize("seed", range(6))
def test_a_narrow_comparison_does_what_a_whole_one_does(monkeypatch, seed):
    monkeypatch.setattr(ledger, "os", type("Same", (), {"urandom": bytes}))
    expected = story(seed)
    monkeypatch.setattr(focus, "FEW_RECORDS", 0)
    monkeypatch.setattr("lineage.engine.shapes.earlier.FEW_ITEMS", 2)
    for name, value in {"_SMALL": 0, "_MOST_WEIGHT": 12, "_PER_PAGE": 2}.items():
        monkeypatch.setattr(ledger_rows, name, value)
    assert story(seed) == expected


@pytest.fixture
def work_done(monkeypatch):
    counts = Counter()

    def count(owner, name, label, amount=lambda *_: 1):
        real = getattr(owner, name)

        def counting(*given):
            counts[label] += amount(*given)
            return real(*given)

        monkeypatch.setattr(owner, name, counting)

    count(declared, "digest_of", "hashed")
    count(ledger_rows, "_entry", "entries")
    count(ledger_rows, "_read_pages", "pages", lambda _, digests: len(digests))
    count(reconcile, "to_json", "stored")
    count(MemoryBackend, "get_many", "rows", lambda _, keys: sum(key.startswith("ledger/") for key in keys))
    return counts


@pytest.mark.parametrize("is_fan_out", [True, False])
@pytest.mark.parametrize("approval", [True, False])
def test_a_run_and_an_approval_cost_what_has_changed(work_done, is_fan_out, approval):
    work = copying(is_fan_out, approval=approval).open(
        store=":memory:", resources={"table": (table := Table())}
    )
    work.approve("rows", work.run(numbered(300)).digest("rows"))
    work_done.clear()
    work.run()
    assert +work_done == {"rows": 2}
    work.approve("rows", (run := work.run({"values.k7": -7})).digest("rows"))
    assert [call[:3] for call in table.calls[300:]] == [("k7", "7", "-7")]
    assert work_done["hashed"] == 0 if is_fan_out else work_done["hashed"] < 10
    assert (work_done["entries"] <= 2, work_done["pages"] <= 2, work_done["stored"]) == (True, True, 1)
    assert [effect.key for effect in run.effects if effect.action == "update"] == ["k7"]
    assert len(run.effects) == 300


def test_effects_that_are_first_read_after_gc_are_as_the_ledger_has_them_now():
    work = copying(False).open(store=":memory:", resources={"table": Table()})
    work.run(numbered(200))
    old = work.run()
    work.run({"values": dict.fromkeys(numbered(200)["values"], "new")})
    collect_garbage(timeline_of(work).store)
    assert ({effect.status for effect in old.effects}, work.verify()) == ({"superseded"}, [])


def test_nested_items_are_records_with_keys_that_cannot_clash():
    pipeline = Pipeline("nested")
    pipeline.input("groups", dict[str, dict[str, int]])
    pipeline.resource("table", Table)

    @pipeline.node(each="groups", nested=True, effect="table")
    def rows(groups: int) -> int:
        return groups

    work = pipeline.open(store=":memory:", resources={"table": (table := Table())})
    work.run({"groups": {"a/b": {"c": 1}, "a": {"b/c": 2, "b%2Fc": 3}}})
    work.run({"groups": {"a": {"b/c": 2, "b%2Fc": 3}}})
    assert [call[:3] for call in table.calls] == [
        ("a/b/c", "None", "1"),
        ("a/b%2Fc", "None", "2"),
        ("a/b%252Fc", "None", "3"),
        ("a/b/c", "1", "None"),
    ]
    assert [each["record"] for each in operations_data(view_of(work.head), "rows")] == [None, 2, 3]


def test_an_effect_cannot_fan_out_in_a_dialogue():
    dialogue = Dialogue(Form.from_dict({"name": "table", "slots": {"guests": {"type": "int"}}}))
    dialogue.pipeline.resource("table", Table, default=Table())
    dialogue.pipeline.input("seats", list[int], default=[1])

    @dialogue.branch(each="seats", effect="table")
    def rows(seats: int) -> int:
        return seats

    with pytest.raises(DefinitionError, match="'rows': in a dialogue, an effect cannot fan out"):
        dialogue.open(store=":memory:").say("4 guests")
