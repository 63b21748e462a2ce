from datetime import date

import pytest
from pydantic import BaseModel

from lineage.errors import DefinitionError
from lineage.nodes import ANY, Form, NoPreference, Rejection
from lineage.pipelines import Dialogue

FILLED = {"patient": "Ann", "visit": "first", "day": "2027-01-05", "insurer": "Acme"}


class Cover(BaseModel):
    level: str
    limit: int


def test_branches_read_facts_and_each_other_once_the_form_is_complete(clinic):
    ran = []

    @clinic.branch(inputs={"day": "facts.day", "phone": "facts.call-back"})
    def reminder(day: date, phone: str | None, language: str, task: str) -> str:
        ran.append(day)
        return f"{task} {language} {day} {phone}"

    @clinic.branch
    def card(reminder: str, facts: dict) -> Cover:
        return Cover(level=reminder, limit=len(facts))

    with clinic.open("a", store=":memory:") as chat:
        chat.edit({"day": "2027-01-05"})
        assert ran == []
        text = "clinic en 2027-01-05 None"
        assert chat.edit(FILLED).plan == {"reminder": text, "card": Cover(level=text, limit=4)}
        assert "limit: 5" in chat.edit({"adults": 2}).text
    assert ran == [date(2027, 1, 5)]


def test_any_and_lapsed_values_are_absent(clinic):
    @clinic.branch(inputs={"insurer": "facts.insurer"})
    def strict(insurer: str) -> str:
        return insurer

    @clinic.branch(inputs={"insurer": "facts.insurer"})
    def lenient(insurer: str | NoPreference | None) -> str:
        return repr(insurer)

    with clinic.open("a", store=":memory:") as chat:
        assert chat.edit(FILLED).plan == {"strict": "Acme", "lenient": "'Acme'"}
        assert chat.edit({"visit": "return"}).plan == {"lenient": "None"}
        assert chat.edit({"visit": "first", "insurer": ANY}).plan == {"lenient": "ANY"}


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("facts.dya", "Did you mean 'day'"),
        ("facts.patient", "takes date, but 'facts.patient' is str"),
        ("accumulate.sources", "cannot read"),
    ],
)
def test_a_miswired_branch_is_refused(clinic, address, message):
    def reminder(day: date) -> str: ...

    with pytest.raises(DefinitionError, match=message):
        clinic.branch(reminder, inputs={"day": address})


def test_a_lookup_rejects_a_value_or_decides_what_else_is_needed():
    slots = {"policy": "text", "garage": {"type": "text", "required": {"cover.level": "full"}}}
    claim = Dialogue(Form.from_dict({"name": "claim", "slots": slots}))
    asked = []

    @claim.lookup(inputs={"policy": "facts.policy"})
    def cover(policy: str) -> Cover | Rejection:
        asked.append(policy)
        level = {"001": "full", "002": "basic"}.get(policy)
        return (
            Cover(level=level, limit=500) if level else Rejection("policy", f"There is no policy {policy}.")
        )

    @claim.branch(inputs={"limit": "cover.limit"})
    def payout(limit: int, cover: Cover) -> str:
        return f"{cover.level} {limit}"

    with claim.open("a", store=":memory:") as chat:
        chat.say("hello")
        reply = chat.say("009")
        assert not reply.complete and reply.asked == ("policy",) and "no policy 009" in reply.text
        assert chat.say("001").missing == ("garage",)
        assert chat.say("Joe's Motors").plan == {"payout": "full 500"}
        assert chat.say("the policy is 002").facts == {"policy": "002"}
    assert asked == ["009", "001", "002"]


def test_a_default_reaches_branches_but_is_no_fact():
    inn = Dialogue(
        Form.from_dict({"name": "inn", "slots": {"day": "date", "beds": {"type": "int", "default": 2}}})
    )

    @inn.branch(inputs={"beds": "facts.beds"})
    def sheets(beds: int) -> int:
        return beds * 2

    reply = inn.open("a", store=":memory:").say("2027-01-05")
    assert (list(reply.facts), reply.plan) == (["day"], {"sheets": 4})
