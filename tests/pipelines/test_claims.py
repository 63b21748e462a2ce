"""The model says what was meant; code computes it, and keeps it following the facts."""

import pytest

from lineage.nodes import Form
from lineage.nodes.entries import Command, Utterance
from lineage.nodes.reader.translated import read_with_model
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel
from tests.pipelines.forms import SUNDAY, facts

FORM = Form.from_dict(
    {
        "name": "van",
        "slots": {
            "driver": "text",
            "payer": "text",
            "start": "place",
            "end": "place",
            "collect": "date",
            "back": "date",
            "hour": "time",
            "seats": {"type": "int", "max": 9},
            "deposit": "money",
            "limit": "money",
            "hire": "duration",
            "size": {"choices": {"small": ["compact"], "large": ["roomy"]}},
            "extras": {"choices": ["trolley", "straps", "blanket"], "many": True},
            "insured": "bool",
            "phone": "phone",
            "email": "email",
            "service_date": "text",
        },
    }
)
VAN = Dialogue(FORM)


def reading(*claims):
    """Each claim is "slot|words|value|action|of", of which the last two may be left out."""
    keys = ("slot", "words", "value", "action", "of")
    return {"facts": [dict(zip(keys, each.split("|"), strict=False)) for each in claims]}


class Talk:
    def __init__(self, **known):
        self.reading = reading()
        self.model = ScriptedModel(lambda prompt: self.reading)
        self.chat = VAN.open(store=":memory:", model=self.model)
        if known:
            self.chat.edit(known)

    def say(self, text, *claims, asked=(), **options):
        self.reading = reading(*claims)
        return self.chat.say(text, at=SUNDAY, asked=asked, **options)

    def rewrite(self, turn, text, *claims):
        self.reading = reading(*claims)
        return self.chat.rewrite(turn, text)

    @property
    def prompts(self):
        return [text for call in self.model.calls if "Message:" in (text := call.messages[-1]["content"])]


@pytest.mark.parametrize(
    ("text", "claim", "expected"),
    [
        # Code reads all of the words, so its value stands.
        ("deposit of $450", "deposit|$450|4500 USD", "deposit=450 USD"),
        ("I could put down $450", "deposit|put down $450|4700 USD", ""),
        ("deposit $1,500", "deposit|500|500 USD", "deposit=1500 USD"),
        ("limit $40 per day", "limit|$40|40 USD", "limit=40 USD per day"),
        ("collect tomorrow", "collect|tomorrow|2026-07-21", "collect=2026-07-20"),
        ("collect on August 3", "collect|August 3|2019-08-03", "collect=2026-08-03"),
        ("5 seats", "seats|5 seats|6", "seats=5"),
        ("at 3pm", "hour|3pm|03:00", "hour=15:00"),
        ("3 nights", "hire|3 nights|3 days", "hire=4 days, 3 nights"),
        ("compact", "size|compact|large", "size=small"),
        ("ring 010-0234-5678", "phone|010-0234-5678|1002345678", "phone=010-0234-5678"),
        # The model chooses what they leave open.
        ("collect on August 3", "collect|August 3|2027-08-03", "collect=2027-08-03"),
        ("say 7", "hour|7|19:00", "hour=19:00"),
        ("say 7:30", "hour|7:30|07:30", "hour=07:30"),
        ("보증금은 삼십", "deposit|삼십|300000 KRW", "deposit=300000 KRW"),
        # It reads what code cannot.
        ("me and three cousins", "seats|me and three cousins|4", "seats=4"),
        ("two lots of $60", "deposit|two lots of $60|120 USD", "deposit=120 USD"),
        ("on Christmas Eve", "collect|Christmas Eve|2026-12-24", "collect=2026-12-24"),
        ("straps and a trolley", "extras|straps and a trolley|straps, trolley", "extras=straps, trolley"),
        ("ann at example dot org", "email|ann at example dot org|ann@example.org", "email=ann@example.org"),
        ("five five five oh one four two", "phone|five five five oh one four two|555-0142", "phone=555-0142"),
        # Text keeps the user's words.
        ("serviced on the 3rd", "service_date|the 3rd|2026-08-03", "service_date=the 3rd"),
        ("ask for McKay there", "driver|mckay|MCKAY", "driver=McKay"),
        # What was not said is dropped.
        ("my brother drives", "driver|my brother|Tom", ""),
        ("something modest", "deposit|something modest|200 USD", ""),
        ("for a while", "hire|a while|5 days", ""),
        ("use my work number", "phone|my work number|202-555-0143", ""),
        ("write to ann", "email|ann|ann@example.org", ""),
    ],
)
def test_code_computes_and_checks(text, claim, expected):
    assert facts(Talk().say(text, claim, asked=[claim.partition("|")[0]])) == expected


@pytest.mark.parametrize(
    ("known", "text", "claim", "expected"),
    [
        ({"collect": "2026-09-10"}, "the 14th", "back|the 14th|2026-09-14", "back=2026-09-14"),
        ({"collect": "2026-09-10"}, "tomorrow", "back|tomorrow|2026-09-11", "back=2026-07-20"),
        ({"phone": "202-555-0143"}, "it ends in 77", "phone|ends in 77|202-555-0177", "phone=202-555-0177"),
        ({"phone": "202-555-0143"}, "it ends in 77", "phone|ends in 77|202-555-0199", "phone=202-555-0143"),
        ({"driver": "Jon Hale"}, "spelt with an h", "driver|with an h|John Hale", "driver=John Hale"),
        ({"deposit": "$200"}, "up by 10 percent", "deposit|up by 10 percent|220 USD", "deposit=220 USD"),
        ({"seats": 5}, "one dropped out", "seats|one dropped out|1|decrease", "seats=4"),
    ],
)
def test_a_value_may_follow_from_the_facts(known, text, claim, expected):
    assert expected in facts(Talk(**known).say(text, claim)).split("; ")


MAY = ("May 4 2027", "collect|May 4 2027|2027-05-04"), ("June 8 2027", "collect|June 8 2027|2027-06-08")
SUMS = ("$600", "deposit|$600|600 USD"), ("$900", "deposit|$900|900 USD")
NAMES = ("for Ann Lee", "driver|Ann Lee|Ann Lee"), ("for Bo Kim", "driver|Bo Kim|Bo Kim")
ROUTES = [(f"{each} to Rome", f"start|{each}|{each}", "end|Rome|Rome") for each in ("Paris", "Lisbon")]


@pytest.mark.parametrize(
    ("turns", "text", "claims", "expected"),
    [
        (MAY, "likewise", ["back|likewise||same|collect"], "back=2027-06-08"),
        (MAY, "that very day", ["back|that very day|2027-05-04"], "back=2027-06-08"),
        (MAY, "a day later", ["back|a day later|1 day|increase|collect"], "back=2027-06-09"),
        (MAY, "three days later", ["back|three days later|2027-05-07"], "back=2027-06-11"),
        (SUMS, "a third of that", ["limit|a third of that|1/3|scale|deposit"], "limit=300 USD"),
        (SUMS, "only half of it", ["deposit|half of it|300 USD"], "deposit=450 USD"),
        (NAMES, "she pays too", ["payer|she|Ann Lee"], "payer=Bo Kim"),
        (ROUTES, "flip them", ["start|flip them||swap|end"], "start=Rome; end=Lisbon"),
        (ROUTES, "flip them", ["start|flip them|Rome", "end|flip them|Paris"], "start=Rome; end=Lisbon"),
    ],
)
def test_a_reference_follows_a_rewrite_for_one_parse(turns, text, claims, expected):
    talk = Talk()
    talk.say(*turns[0])
    talk.say(text, *claims)
    reply = talk.rewrite(0, *turns[1])
    assert expected in facts(reply)
    assert [each.rpartition("Message: ")[2] for each in talk.prompts] == [turns[0][0], text, turns[1][0]]


def test_a_reference_may_be_to_the_same_message():
    claims = "collect|May 4 2027|2027-05-04", "back|that very day|2027-05-04"
    reply = Talk().say("collect May 4 2027, return that very day", *claims)
    assert facts(reply) == "collect=2027-05-04; back=2027-05-04"


def test_a_reference_to_an_empty_slot_is_asked_about():
    reply = Talk().say("likewise", "back|likewise||same|collect")
    assert (reply.facts, reply.asked) == ({}, ("back",))


def test_a_value_out_of_range_gets_its_reason():
    assert "at most 9" in Talk().say("12 seats", "seats|12 seats|12").text


def test_an_offer_is_taken_in_any_spelling_and_in_a_later_turn():
    talk = Talk()
    assert talk.say("is it far?", offered={"collect": ["July 27", "July 28"]}).facts == {}
    assert facts(talk.say("the Tuesday one", "collect|the Tuesday one|2026-07-28")) == "collect=2026-07-28"
    assert 'Offered earlier: {"collect": ["2026-07-27", "2026-07-28"]}' in talk.prompts[-1]


def test_the_model_is_told_what_a_person_would_need_and_the_record_is_bounded():
    talk = Talk(driver="Ann Lee", service_date="long " * 500)
    question = talk.chat.reply.text.splitlines()[-1]
    talk.say("hm", asked=None)
    (prompt,) = talk.prompts
    for part in ("small (compact)", "Sunday 2026-07-19 09:00", '{"driver": "Ann Lee"}', question):
        assert part in prompt
    assert talk.chat.turns[0].facts == {"driver": "Ann Lee"}


def settled(plain, *claims):
    turn = Utterance(text="4 seats, or 6 at a pinch", at=SUNDAY)
    return read_with_model(turn, FORM, ScriptedModel(lambda prompt: reading(*claims)), [plain]).commands


def test_the_model_settles_doubts_and_what_is_sure_fills_gaps():
    sure = Command(action="set", words="4", slots=("seats",), value=4)
    doubt = sure.model_copy(update={"unsure": True})
    assert (settled(sure), settled(doubt)) == ([sure], [])
    assert [(each.value, each.alternatives) for each in settled(doubt, "seats|6|6")] == [(6, ())]
    assert [(each.value, each.alternatives) for each in settled(sure, "seats|6|6")] == [(4, (6,))]
    assert [each.slots for each in settled(sure, "hour|4|16:00")] == [("hour",)]
