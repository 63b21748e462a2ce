"""Each program is traced with its source, and again as bytecode alone, as in the plain REPL."""

import pytest

from lineage.codehash import Tracer
from tests.codehash.cases import after, before, read_cases

pytestmark = pytest.mark.parametrize(
    "with_source", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["source", "bytecode"]
)


def cases(name):
    found = read_cases(name)
    return pytest.mark.parametrize(("source", "note"), found.values(), ids=list(found))


def steady_trace(module):
    """The node's trace, having checked that running the node disturbs nothing."""
    tracer = Tracer()
    trace = tracer.function(module.node)
    module.node("x")
    module.node("x")
    assert not tracer.changed()
    assert Tracer().function(module.node).digest == trace.digest
    return trace


@cases("counts")
def test_the_edit_changes_the_hash_and_is_named(load, with_source, source, note):
    old, again, new = (
        steady_trace(load(version(source), with_source)) for version in (before, before, after)
    )
    assert old.digest == again.digest != new.digest
    assert note in {
        label for label in {*old.parts, *new.parts} if old.parts.get(label) != new.parts.get(label)
    }
    assert old.blind_spots == ()


@cases("ignored")
def test_the_edit_changes_nothing(load, with_source, source, note):
    old, new = (steady_trace(load(version(source), with_source)) for version in (before, after))
    assert dict(old.parts) == dict(new.parts)
    assert old.digest == new.digest
    assert (old.blind_spots, old.private) == ((), False)


@cases("blind")
def test_what_the_hash_cannot_see_is_listed(load, with_source, source, note):
    old, new = (steady_trace(load(version(source), with_source)) for version in (before, after))
    sharing, label = note.split(": ")
    assert old.digest == new.digest
    assert [spot.label for spot in old.blind_spots] == [label]
    assert old.private == (sharing == "private")
    assert old.blind_spots[0].where
