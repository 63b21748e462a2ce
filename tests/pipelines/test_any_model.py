"""A server that answers nonsense leaves what the built-in reader is sure of."""

import itertools
import random

import pytest

from lineage import Model
from lineage.history.run import RunFailed
from lineage.pipelines import Dialogue, travel
from tests.model.server import Answer, ChatServer, failure
from tests.pipelines.forms import dialogue, facts, talk
from tests.pipelines.models import Scribe

SCRIPTS = [
    ("travel", "친구랑 도쿄 가려고. 맛집이 제일 중요해. | 3박 4일이고 인당 100만원 정도. | 도쿄 말고 오사카"),
    ("clinic", "I am Ann Lee | it is a first visit | tomorrow | Acme | thanks a lot"),
    ("bank", "hello | my savings balance | ok"),
]


def filled(schema, root, rng):
    if "$ref" in schema:
        return filled(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], root, rng)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if schema["type"] == "object":
        return {name: filled(part, root, rng) for name, part in schema["properties"].items()}
    if schema["type"] == "array":
        return [filled(schema["items"], root, rng) for _ in range(rng.randrange(8))]
    return rng.choice(["", "a", "I", "e", "1", "true", "string", "Paris", ".", f"v{rng.random()}"])


def arbitrary(seed):
    rng = random.Random(seed)

    def answer(request):
        schema = request.body.get("response_format", {}).get("json_schema", {}).get("schema")
        return filled(schema, schema, rng) if schema else f"What is your favourite number, {rng.random()}?"

    return answer


def saying(reply):
    return lambda seed: lambda request: reply


@pytest.mark.slow
@pytest.mark.parametrize(("name", "script"), SCRIPTS)
@pytest.mark.parametrize(
    ("server", "seed"),
    [
        *((arbitrary, seed) for seed in range(3)),
        (saying("Certainly! Here is some prose."), 0),
        (saying({"facts": "none"}), 0),
    ],
)
def test_a_senseless_model_leaves_the_built_in_reading(name, script, server, seed):
    with ChatServer(server(seed)) as running:
        reply, expected = talk(name, script, model=Model("m", running.url)), talk(name, script)
        assert running.requests
    assert (reply.facts, reply.task, reply.asked) == (expected.facts, expected.task, expected.asked)


def test_an_answer_that_is_cut_off_is_recorded_as_unreadable():
    with ChatServer(lambda request: Answer('{"facts": [', finish_reason="length")) as server:
        reply = talk("travel", "Rome", model=Model("m", server.url))
    assert facts(reply) == "hasDestination=Rome"
    assert [each.reason for each in reply.run["parse[0]"].dropped] == ["unreadable"]


def heard(name, script, *claims, offered=None):
    """The reply to the last turn, of which alone the model claims something."""
    *earlier, last = script.split(" | ")
    with Scribe() as server, dialogue(name).open("a", store=":memory:", model=server.model) as chat:
        for text in earlier:
            chat.say(text)
        server.claims = claims
        return chat.say(last, offered=offered)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "script", "claim", "expected"),
    [
        ("travel", "Rome, to start", ("hasPriority", "art", "Culture"), "hasDestination=Rome"),
        ("travel", "Rome | no bustle", ("hasPriority", "bustle", "Nightlife"), "hasDestination=Rome"),
        ("travel", "Rome. Is tipping usual?", ("hasBudget", "tipping", "20 USD"), "hasDestination=Rome"),
        ("travel", "Rome | my kettle boils", ("hasPassport", "kettle", "true"), "hasDestination=Rome"),
        (
            "travel",
            "Rome | my kettle boils",
            ("hasDestination", "kettle", "", "clear"),
            "hasDestination=Rome",
        ),
        ("travel", "Rome | my kettle boils", ("hasDestination", "kettle", "Oslo"), "hasDestination=Rome"),
        (
            "ticket",
            "007 | 010-0234-5678",
            ("phone", "010-0234-5678", "1002345678"),
            "code=007; phone=010-0234-5678",
        ),
        (
            "ticket",
            "007 | 010-0234-5678",
            ("phone", "010-0234-5678", "01002345678"),
            "code=007; phone=010-0234-5678",
        ),
        ("ticket", "007 | call the office", ("phone", "the office", "202-555-0143"), "code=007"),
        (
            "ticket",
            "007 | 010-0234-5678",
            ("problem", "010-0234-5678", "010-0234-5678"),
            "code=007; phone=010-0234-5678",
        ),
    ],
)
def test_words_that_were_said_do_not_prove_just_anything(name, script, claim, expected):
    assert facts(heard(name, script, claim)) == expected


def test_other_words_for_a_slot_that_the_reader_filled_lead_to_a_question():
    reply = heard("travel", "with friends, cheaply", ("hasCompanionType", "cheaply", "Solo"))
    assert (reply.facts, reply.offered) == ({}, {"hasCompanionType": ("Friend", "Solo")})


def test_the_model_settles_a_doubt_with_a_value_or_with_nothing():
    script = "Rome | Paris was lovely"
    assert talk("travel", script).offered == {"hasDestination": ("Paris",)}
    assert facts(heard("travel", script, ("hasDestination", "Paris", "Paris"))) == "hasDestination=Paris"
    nothing = heard("travel", script)
    assert (facts(nothing), nothing.offered) == ("hasDestination=Rome", {})


def test_two_values_for_one_slot_lead_to_a_question():
    claims = [("hasPriority", "tapas", "Gastronomy"), ("hasPriority", "frescoes", "Culture")]
    reply = heard("travel", "Rome | tapas and frescoes", *claims)
    assert reply.offered == {"hasPriority": ("Gastronomy", "Culture")}


def test_an_offer_is_taken_in_the_models_words_but_not_by_a_question():
    claim, offered = ("day", "splendid", "2027-01-05"), {"day": "2027-01-05", "insurer": "Acme"}
    assert "day=2027-01-05" in facts(heard("clinic", "Ann | splendid", claim, offered=offered))
    assert "day" not in heard("clinic", "Ann | where is the car park?", claim, offered=offered).facts


@pytest.mark.parametrize(("cited", "task"), [("wire some cash", "transfer"), ("", None), ("pay Bob", None)])
def test_a_task_must_be_cited(cited, task):
    with ChatServer(lambda request: {"facts": [], "task": "transfer", "task_words": cited}) as server:
        assert talk("bank", "I must wire some cash", model=Model("m", server.url)).task == task


@pytest.mark.parametrize(("recovers", "turns"), [(True, ["Rome"]), (False, [])])
@pytest.mark.parametrize("key", [None, "once"])
def test_an_edit_keeps_a_failed_turn_if_it_can_and_is_never_held_up_by_it(recovers, turns, key):
    calls = itertools.count()
    with ChatServer(lambda _: {"facts": []} if next(calls) and recovers else failure(500, "down")) as server:
        chat = travel.open("a", store=":memory:", model=Model("m", server.url, retries=0))
        with pytest.raises(RunFailed):
            chat.say("Rome")
        assert chat.edit({"hasBudget": "$500"}, idempotency_key=key).facts["hasBudget"].amount == 500
        assert [turn.text for turn in chat.turns] == turns


def test_an_edit_mends_a_turn_whose_branch_failed():
    bank = Dialogue(dialogue("bank").form)

    @bank.branch(inputs={"account": "facts.account"})
    def statement(account: str) -> int:
        return {"savings": 7}[account]

    with bank.open("a", store=":memory:") as chat:
        with pytest.raises(RunFailed):
            chat.say("my checking balance")
        assert chat.edit({"account": "savings"}).plan == {"statement": 7}
