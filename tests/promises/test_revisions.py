"""A shipped step that gives other results has a higher revision, which replays what names it and no more."""

import sys

import pytest

from lineage import nodes, rules
from lineage.codehash.origins import library_of_module
from lineage.codehash.shipped import REVISIONS, is_shipped
from lineage.pipeline import definition_of
from lineage.pipelines import schedule, travel
from lineage.targets.userfiles import run_file
from tests.promises import revisions
from tests.promises.revisions import RECORD, present, recorded, unrevised


@pytest.mark.slow
def test_results_change_only_with_a_revision():
    before, now = recorded(), present()
    assert not (advice := unrevised(before, now)), "\n".join(advice)
    stale = sorted(name for name in {*before, *now} if before.get(name) != now.get(name))
    assert not stale, f"The record of {', '.join(stale)} is out of date. Run `{RECORD}`."


@pytest.mark.slow
def test_a_change_is_blamed_on_its_own_step_until_the_revision_is_raised(monkeypatch):
    monkeypatch.setattr("lineage.nodes.parse.detect_language", lambda text, names=(): ("ko", True))
    [advice] = unrevised(recorded(), present())
    assert advice.startswith("`parse` gives other results") and RECORD in advice
    monkeypatch.setitem(REVISIONS, "parse", REVISIONS.get("parse", 0) + 1)
    assert unrevised(recorded(), present()) == []


def test_every_public_name_and_shipped_step_is_recorded():
    declared = [
        node for each in (travel, schedule) for node in definition_of(each.pipeline).graph().nodes.values()
    ]
    functions = [getattr(node.spec.fn, "func", node.spec.fn) for node in declared]
    steps = {fn.__name__ for fn in functions if is_shipped(library_of_module(fn.__module__))}
    assert steps >= {"parse", "gather"}
    missing = {*nodes.__all__, *rules.__all__, *steps} - {"ANY", *recorded()}
    assert not missing, f"Add calls of {sorted(missing)} to {revisions.__file__}."


USERS_CODE = """
import lineage
import lineage.nodes.wording as wording
from lineage import Pipeline, nodes
from lineage.nodes import Duration, Money, describe
from lineage.nodes import describe as spell
from lineage.rules import Rules
from pydantic import BaseModel

RAN = []
pipeline = Pipeline("spellings")

class Quote(BaseModel):
    price: Money | None = None

def helper():
    return describe(1, "en")
"""
# Each node's return annotation, its body, and the shipped name that it depends on.
SPELLINGS = {
    "imported": ("str", "return describe(1, 'en')", "describe"),
    "renamed": ("str", "return spell(1, 'en')", "describe"),
    "of_module": ("str", "return nodes.describe(1, 'en')", "describe"),
    "of_inner_module": ("str", "return wording.describe(1, 'en')", "describe"),
    "in_full": ("str", "return lineage.nodes.describe(1, 'en')", "describe"),
    "by_helper": ("str", "return helper()", "describe"),
    "late_name": ("str", "from lineage.nodes import describe; return describe(1, 'en')", "describe"),
    "late_module": ("str", "from lineage import nodes; return nodes.describe(1, 'en')", "describe"),
    "late_in_full": ("str", "import lineage.nodes; return lineage.nodes.describe(1, 'en')", "describe"),
    "annotated": ("Money | None", "return None", "Money"),
    "in_a_field": ("Quote", "return Quote()", "Money"),
    "constructed": ("str", "return str(nodes.Money(amount=1).amount)", "Money"),
    "by_method": ("str", "return Rules.load.__name__", "Rules"),
    "other_class": ("Duration | None", "return None", None),
    "other_of_module": ("str", "return str(nodes.Duration(length=1).nights)", None),
    "unrelated": ("str", "return 'describe Money'", None),
}


@pytest.mark.parametrize("revised", ["describe", "Money", "Rules", "parse"])
def test_a_revision_replays_the_nodes_that_name_it_and_no_other(revised, tmp_path, monkeypatch):
    file = tmp_path / "spellings.py"
    declarations = [
        f"@pipeline.node\ndef {name}() -> {returns}:\n    RAN.append({name!r})\n    {body}\n"
        for name, (returns, body, _) in SPELLINGS.items()
    ]
    file.write_text("\n".join([USERS_CODE, *declarations]), encoding="utf-8")
    monkeypatch.setattr(sys, "path", [*sys.path])

    def executed():
        module = run_file(file)
        with module.pipeline.open("work", store=tmp_path / "store") as work:
            work.run()
        del sys.modules[module.__name__]
        return set(module.RAN)

    assert (executed(), executed()) == (set(SPELLINGS), set())
    monkeypatch.setitem(REVISIONS, revised, REVISIONS.get(revised, 0) + 1)
    assert executed() == {name for name, (_, _, named) in SPELLINGS.items() if named == revised}
