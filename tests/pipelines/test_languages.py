"""In a language that only the model knows, it words the reply, and the record supplies the values."""

import pytest

from lineage.nodes import Form
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel
from tests.pipelines.forms import SUNDAY, facts

LOCKER = Dialogue(Form.from_dict({"name": "locker", "slots": {"day": "date", "price": "money"}}))
DAY = {"slot": "day", "words": "übermorgen", "value": "2026-07-21"}
PRICE = {"slot": "price", "words": "1.500 Euro", "value": "1500 EUR"}
GERMAN = {
    "Got it: {1}.": "Verstanden: {1}.",
    "Could you tell me the price?": "Wie hoch ist der Preis?",
    "That's everything I need.": "Das ist alles.",
}


def in_german(text):
    return "\n".join(GERMAN.get(line, line) for line in text.splitlines())


def opened(word=in_german, language="de"):
    def answer(prompt):
        if "Message:" not in prompt:
            return word(prompt)
        return {"facts": [each for each in (DAY, PRICE) if each["words"] in prompt], "language": language}

    model = ScriptedModel(answer)
    return LOCKER.open(store=":memory:", model=model), model


@pytest.mark.parametrize(("named", "language"), [("de", "de"), ("", "und")])
def test_the_whole_reply_is_in_the_users_language_to_the_end(named, language):
    chat, model = opened(language=named)
    reply = chat.say("ich brauche es übermorgen", at=SUNDAY)
    assert (reply.text, reply.language) == ("Verstanden: 2026-07-21.\nWie hoch ist der Preis?", language)
    reply = chat.say("höchstens 1.500 Euro", at=SUNDAY)
    assert (reply.text, reply.complete, reply.asked) == (
        "Verstanden: €1,500.\nDas ist alles.",
        True,
        (),
    )
    assert chat.reply.text == reply.text and len(model.calls) == 4


@pytest.mark.parametrize(
    "draft",
    [
        "Verstanden: morgen.\nWie hoch ist der Preis?",
        "Verstanden: {1} um 9.\nWie hoch ist der Preis?",
        "Verstanden: {1} {2}.\nWie hoch ist der Preis?",
        "Verstanden: {1}.\nAlles ist gebucht.",
        "Verstanden: {1}.\nGebucht!\nWie hoch ist der Preis?",
        "Verstanden: <b>{1}</b>.\nWie hoch ist der Preis?",
    ],
)
def test_a_wording_that_departs_from_the_record_gives_way_to_the_template(draft):
    reply = opened(lambda text: draft)[0].say("ich brauche es übermorgen", at=SUNDAY)
    assert reply.text == "Got it: Tuesday, July 21, 2026.\nCould you tell me the price?"


@pytest.mark.parametrize(("text", "language"), [("tomorrow, for $20", "en"), ("내일 2만원이요", "ko")])
def test_english_and_korean_cost_no_wording_of_the_reply_whatever_the_model_calls_them(text, language):
    chat, model = opened()
    reply = chat.say(text, at=SUNDAY)
    assert (reply.complete, reply.language, len(model.calls)) == (True, language, 1)


def test_a_conversation_comes_back_to_english():
    chat, _ = opened(language="")
    chat.say("ich brauche es übermorgen", at=SUNDAY)
    reply = chat.say("the price is $20", at=SUNDAY)
    assert (reply.language, facts(reply)) == ("en", "day=2026-07-21; price=20 USD")
    assert "question" not in reply.run
