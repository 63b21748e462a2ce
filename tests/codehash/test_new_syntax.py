"""What Python 3.14 added: annotations that are evaluated late, and template strings."""

import sys

import pytest

from lineage import DefinitionError
from lineage.codehash import Tracer
from tests.codehash.cases import after, before

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs Python 3.14")

LATER = """
from lineage import Pipeline, step
pipeline = Pipeline("test")
@step
def pack(leg: «"Leg"¦Leg») -> «"Trip"¦Trip»: return Trip(legs=[leg])
@pipeline.node
def trip() -> «"Trip"¦Trip»: return pack(Leg(Stop(2), {"stop": Stop(3)}))
@pipeline.node
def days(trip: «"Trip | None"¦Trip | None») -> int:
    return trip.legs[0].end.days + trip.legs[0].plan["stop"].days
class Trip(BaseModel):
    legs: «"list[Leg]"¦list[Leg]»
@dataclasses.dataclass
class Leg:
    end: «"Stop"¦Stop»
    plan: «"Plan"¦Plan»
class Plan(TypedDict):
    stop: «"Stop"¦Stop»
class Stop(NamedTuple):
    days: int
"""


def test_an_annotation_may_name_a_later_class_and_hashes_as_if_quoted(load):
    digests = []
    for spelled in (before, after):
        module = load(spelled(LATER))
        digests.append([Tracer().function(fn).digest for fn in (module.trip, module.days)])
        assert module.pipeline.open(store=":memory:").run()["days"] == 5
    assert digests[0] == digests[1]


def test_a_node_whose_annotation_is_never_defined_is_refused_by_name(load):
    module = load(LATER.split("@step")[0] + "@pipeline.node\ndef trip() -> Absent: ...")
    with pytest.raises(DefinitionError, match=r"'trip'.*annotation 'Absent'"):
        module.pipeline.open(store=":memory:").run()


def test_names_imported_only_for_type_checkers_hash_by_their_spelling(load):
    source = """
        def tool(x: «Absent¦Other», rest: list[Absent] = ()) -> str: return x
        @dataclasses.dataclass
        class Row:
            held: Absent
        def node(x): return Row(list(map(tool, x)))
    """
    old, again, new = (Tracer().function(load(version(source)).node) for version in (before, before, after))
    assert old.digest == again.digest != new.digest
    assert [spot.label for spot in old.blind_spots] == ["type of Row.held"]


def test_reading_annotations_changes_no_hash(load):
    module, tracer = load("class Row:\n    n: int\nclass Bare: ...\ndef node(x): return Row, Bare"), Tracer()
    first = tracer.function(module.node).digest
    assert (module.Row.__annotations__, module.Bare.__annotations__) == ({"n": int}, {})
    assert not tracer.changed()
    assert Tracer().function(module.node).digest == first


@pytest.mark.parametrize("with_source", [True, False])
@pytest.mark.parametrize(
    "source",
    [
        'def node(x): return t"«Hi¦Bye» {x}"',
        'def node(x): return «f¦t»"{x}"',
        'def node(x): return t"{x«!r¦!s»}"',
        'WIDTH = «1¦2»\ndef node(x): return t"{x:>{WIDTH}}"',
        'T = {"tone": «1¦2»}\ndef node(x): return t"{T["tone"]} {x}"',
        'TONE = «1¦2»\nPROMPT = t"Be {TONE}"\ndef node(x): return list(PROMPT)',
        'PROMPT = t"«Be¦Stay» {1}"\ndef node(x): return PROMPT.strings',
    ],
)
def test_every_part_of_a_template_string_counts(load, source, with_source):
    old, again, new = (
        Tracer().function(load(version(source), with_source).node) for version in (before, before, after)
    )
    assert old.digest == again.digest != new.digest
    assert old.blind_spots == ()
