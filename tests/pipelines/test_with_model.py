import pytest

from lineage import Model
from lineage.history.run import RunFailed
from lineage.pipelines import travel
from tests.model.server import ChatServer, failure
from tests.pipelines.models import Scribe


def hear(text, *claims, wording="Anything else?"):
    with Scribe(wording) as server, travel.open("a", store=":memory:", model=server.model) as chat:
        server.claims = claims
        reply = chat.say(text, asked=[])
        return reply, [each.reason for each in reply.run["parse[0]"].dropped]


def test_the_model_reads_what_the_tables_cannot():
    reply, dropped = hear(
        "Bringing the better half to Ouagadougou",
        ("hasCompanionType", "the better half", "Partner"),
        ("hasDestination", "Ouagadougou", "Ouagadougou"),
    )
    assert (reply.facts, dropped) == ({"hasDestination": "Ouagadougou", "hasCompanionType": "Partner"}, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (("hasBudget", "$900", "900 USD"), "not_said"),
        (("hasBudget", "", "900 USD"), "not_said"),
        (("hasWeather", "Rome", "sunny"), "unknown_slot"),
        (("hasPriority", "Rome", "Juggling"), "does_not_fit"),
        (("hasPriority", "Rome", "Shopping"), "unsupported"),
        (("hasPassport", "Hello", "true"), "unsupported"),
        (("hasDestination", "Rome", "", "clear"), "disagrees"),
    ],
)
def test_an_invented_fact_is_dropped_with_its_reason(claim, reason):
    reply, dropped = hear("Hello, I am going to Rome", claim)
    assert (reply.facts, dropped) == ({"hasDestination": "Rome"}, [reason])


def test_where_code_reads_the_words_its_value_stands():
    reply, dropped = hear("예산은 100만원이야", ("hasBudget", "100만원", "100000 KRW"))
    assert (reply.facts["hasBudget"].amount, dropped, reply.offered) == (1_000_000, [], {})


def test_a_denied_value_is_not_asserted():
    assert hear("I don't want shopping", ("hasPriority", "shopping", "Shopping"))[0].facts == {}


@pytest.mark.parametrize(
    ("wording", "used"),
    [
        ("Who is coming along?", True),
        ("누구랑 가세요?", False),
        ("lorem ipsum", False),
        ("why? " * 200, False),
    ],
)
def test_the_model_words_the_question_unless_its_wording_is_unusable(wording, used):
    text = hear("I am going to Rome", wording=wording)[0].text
    assert (wording in text, "Who are you going with" in text) == (used, not used)


def test_a_failed_turn_is_resumed_or_set_aside():
    down = [True]
    with ChatServer(lambda request: failure(500, "down") if down[0] else {"facts": []}) as server:
        chat = travel.open("a", store=":memory:", model=Model("m", server.url, retries=0))
        for text, finish in (("Rome", chat.resume), ("Paris", lambda: chat.say("alone"))):
            down[0] = True
            with pytest.raises(RunFailed):
                chat.say(text)
            down[0] = False
            assert finish().facts["hasDestination"] == "Rome"
        assert [turn.text for turn in chat.turns] == ["Rome", "alone"]


def heard_by(server):
    """The utterances that the server was asked to read."""
    return [each.prompt.rpartition("Message: ")[2] for each in server.requests if "Message:" in each.prompt]


def test_a_rewrite_sends_the_model_that_utterance_alone():
    with Scribe() as server, travel.open("a", store=":memory:", model=server.model) as chat:
        for text in ("도쿄", "친구랑", "맛집", "3박 4일", "하루 더"):
            chat.say(text)
        facts = chat.rewrite(3, "1박 2일").facts
        assert heard_by(server)[5:] == ["1박 2일"]
    assert (facts["hasDestination"], facts["hasDuration"].nights) == ("Tokyo", 2)


def test_a_changed_model_alters_no_reading_until_reparse(tmp_path):
    with Scribe() as server:
        with travel.open("a", store=tmp_path, model=server.model) as chat:
            server.claims = [("hasPriority", "tapas", "Gastronomy")]
            chat.say("Rome, for tapas")
        with travel.open("a", store=tmp_path, model=Model("newer", server.url)) as chat:
            reply = chat.say("alone")
            assert reply.facts["hasPriority"] == "Gastronomy" and "parse[0]" in reply.run.conflicts
            assert heard_by(server) == ["Rome, for tapas", "alone"]
            assert "hasPriority" not in chat.reparse().facts
            assert heard_by(server)[2:] == ["Rome, for tapas"]


def test_an_answer_outside_the_choices_gets_its_reason_when_the_model_finds_nothing_either():
    with Scribe() as server, travel.open("a", store=":memory:", model=server.model) as chat:
        (command,) = chat.say("spelunking", asked=["hasPriority"]).run["parse[0]"].commands
    assert (command.slots, command.problem) == (("hasPriority",), "choice")
