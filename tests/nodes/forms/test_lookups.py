import runpy
from dataclasses import dataclass
from datetime import date
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import pytest
from pydantic import BaseModel

from lineage.errors import DefinitionError, InputError
from lineage.history.run import RunFailed
from lineage.nodes import Form, Rejection
from lineage.pipelines import Dialogue

EXAMPLE = str(Path(__file__).parents[3] / "examples" / "insurance_claim.py")


class Level(Enum):
    FULL = "full"
    BASIC = "basic"


@dataclass
class Holder:
    age: int


class Policy(BaseModel):
    level: Level
    holder: Holder
    town: str
    extras: dict[str, int]


class Pair(NamedTuple):
    left: int
    right: int


POLICY = Policy(level=Level.FULL, holder=Holder(19), town="Ayr", extras={"glass": 1})


def dialogue(body, returns=Policy | Rejection, result=POLICY):
    slots = {"policy": "text", "more": {"required": False}}
    made = Dialogue(Form.from_dict({"name": "f", "slots": slots, "rules": f'\nneeds(R, "more") :- {body}.'}))

    @made.lookup(inputs={"number": "facts.policy"})
    def policy(number: str) -> returns:
        return result

    return made


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('present(R, "polcy.level", "full")', "no lookup 'polcy'. Did you mean 'policy'"),
        ('present(R, "policy.levle", "full")', "Did you mean 'policy.level'"),
        ('present(R, S, "full"), S = "policy.levle"', "Did you mean 'policy.level'"),
        ('amount(R, "policy.holder.ag", 19)', "Did you mean 'policy.holder.age'"),
        ('present(R, "policy.holder", _)', "has fields"),
        ('present(R, "policy.level", "FULL")', "Did you mean 'full'"),
        ('amount(R, "policy.town", 1)', "no amount"),
    ],
)
def test_what_rules_read_of_a_lookup_is_checked(body, message):
    with pytest.raises(DefinitionError, match=f"rules:2: .*{message}"):
        dialogue(body).open(store=":memory:")


def test_a_condition_on_a_lookup_that_is_not_declared_is_an_error():
    form = Form.from_dict({"name": "f", "slots": {"a": {"required": {"policy.level": "full"}}}})
    with pytest.raises(DefinitionError, match=r"slots\.a\.required: .*no lookup 'policy'"):
        Dialogue(form).open(store=":memory:")


@pytest.mark.parametrize(
    "case",
    [
        ('amount(R, "policy.holder.age", 19)',),
        ('amount(R, "policy.extras.glass", 1)',),
        ('present(R, "policy.level", "full")',),
        ('present(R, "policy.value", "gold")', str, "gold"),
        ('present(R, "policy.value", "b")', list[str], ["a", "b"]),
        ('amount(R, "policy.right", 2)', Pair, Pair(1, 2)),
        ('present(R, "policy.tier", "x")', dict[str, str], {"tier": "x"}),
    ],
)
def test_rules_read_each_kind_of_result(case):
    with dialogue(*case).open(store=":memory:") as chat:
        assert chat.edit({"policy": "7"}).missing == ("more",)


def test_a_rejection_of_an_unknown_slot_is_an_error():
    chat = dialogue('present(R, "policy.town", _)', result=Rejection("polcy", "No.")).open(store=":memory:")
    with chat, pytest.raises(RunFailed, match="Did you mean 'policy'"):
        chat.edit({"policy": "7"})


def test_a_lookup_that_reads_a_rejected_one_is_skipped():
    made = dialogue('present(R, "policy.town", _)', result=Rejection("policy", "No."))

    @made.lookup(inputs={"town": "policy.town"})
    def branch_office(town: str) -> str:
        raise AssertionError(town)

    with made.open(store=":memory:") as chat:
        assert "branch_office" in chat.edit({"policy": "7"}).run.skipped


@pytest.fixture
def chat():
    with runpy.run_path(EXAMPLE)["claim"].open(store=":memory:") as chat:
        yield chat


def test_the_insurance_claim(chat):
    reply = chat.say("P-9999")
    assert "We have no policy P-9999." in reply.text and reply.asked == ("policy_number",)
    assert chat.say("P-1001").missing == ("incident_date", "damage", "garage")
    reply = chat.say("January 10, 2025, and it costs $1,800")
    assert [(each.slot, each.message) for each in reply.violations] == [
        ("incident_date", "That is before the policy began.")
    ]
    assert not chat.edit({"garage": "Hillside"}).complete
    assert chat.say("April 10, 2025").plan == {"payout": "$1,500"}
    reply = chat.edit({"policy_number": "P-2002"})
    assert reply.missing == ("other_driver",) and "garage" not in reply.facts


def test_nothing_said_or_edited_overrules_a_lookup(chat):
    chat.say("P-1001")
    with pytest.raises(InputError):
        chat.edit({"policy.cover": "third_party"})
    chat.say("policy.cover is third_party", asked=["policy.cover"], offered={"policy.cover": "third_party"})
    reply = chat.say("yes")
    assert reply.run["completeness"].looked_up["policy.cover"] == "full"
    assert "policy.cover" not in reply.facts and "other_driver" not in reply.missing


def test_a_violation_is_worded_in_the_conversations_language(chat):
    chat.edit({"policy_number": "P-1001", "incident_date": date(2020, 1, 1)})
    assert "보험이 시작되기 전의 날짜예요." in chat.say("수리비는 50만원이에요").text
    rules = 'violation(R, "a", "too_big") :- present(R, "a", _).'
    with pytest.raises(DefinitionError, match="Did you mean 'too_big'"):
        Form.from_dict({"name": "f", "slots": {"a": "int"}, "rules": rules, "messages": {"to_big": "No."}})
