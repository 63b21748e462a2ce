"""Nodes that name or hold a form or rules hash as in the first release, so an upgrade replays none."""

import pytest

from lineage.codehash import Tracer
from lineage.nodes import Form
from lineage.rules import Rules

FORM = Form.from_dict(
    {
        "name": "clinic",
        "slots": {"day": "date", "size": {"choices": ["s", "l"]}, "why": {"required": {"size": "l"}}},
        "tasks": {"book": {"required": ["day", "size"], "optional": ["why"]}},
        "rules": 'needs(R, "why") :- present(R, "size", "s").',
    }
)
RULES = Rules(".decl a(x: symbol)\n.decl b(x: symbol)\nb(X) :- a(X).")
TASK, SLOT = FORM.tasks["book"], FORM.slots["why"]


def holds_a_form() -> str:
    return FORM.name + FORM.to_turtle({})


def holds_its_parts() -> str:
    return TASK.name + SLOT.label("en")


def holds_rules() -> int:
    return len(RULES.evaluate({"a": [("x",)]}))


def names_the_classes() -> int:
    return len(Form.fingerprint(Form.from_dict({}))) + isinstance(Form.load("a.yaml"), Form | Rules)


@pytest.mark.parametrize(
    ("function", "digest"),
    [
        (holds_a_form, "f436f98da3d87a375a7a56335994d62b8f89d35f830b36386879a6a75086de25"),
        (holds_its_parts, "a169d2500416118789d56089050d391b3a8c79164dd6a6c2d84e98f539256815"),
        (holds_rules, "932cc8269b06460216d4d00314ba920c1fc346ddc0643007f1afc15b2c0d9fb8"),
        (names_the_classes, "effc5c7c7cbb7d20849c522bb57587a55a4cb559daf25dcd8ae666819a523310"),
    ],
)
def test_the_hash_is_the_released_one(function, digest):
    assert Tracer().function(function).digest == digest
