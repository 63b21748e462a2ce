"""Asides: each is answered, changes only what it should, and returns to the open question."""

import re
from functools import cache

import pytest

from lineage.errors import DefinitionError
from lineage.nodes import Form, Rejection
from lineage.nodes.entries import Utterance
from lineage.nodes.parse import parse
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel

AT = "2026-07-15T09:00+09:00"
DESK = {
    "name": "appointment",
    "slots": {
        "day": {"type": "date", "label": {"en": "day", "ko": "날짜"}},
        "visit": {
            "label": {"en": "visit", "ko": "진료"},
            "choices": {"checkup": ["검진"], "surgery": ["수술"], "back": ["허리"]},
        },
        "phone": {
            "type": "phone",
            "label": {"en": "phone", "ko": "전화번호"},
            "required": {"visit": "surgery"},
        },
        "patient": {"type": "text", "label": {"en": "name", "ko": "이름"}},
        "guests": {"type": "int", "label": {"en": "guests", "ko": "인원"}, "required": False},
    },
    "faq": [
        {
            "about": ["opening hours", "when are you open", "영업 시간", "몇 시에 열어요"],
            "answer": {"en": "We open at 9.", "ko": "9시에 열어요."},
        },
        {"about": ["parking", "주차"], "answer": "Parking is free."},
    ],
}
SAID = {
    "options": """What are the options?|what are my choices|which visits do you have?
        |what can I choose from?|Sorry, could you list the options please?|options?|what do you offer?
        |what kind of visits are there|선택지가 뭐예요?|뭐가 있어요?|어떤 진료가 있나요?|옵션 알려주세요
        |고를 수 있는 게 뭐예요?|어떤 게 있죠""",
    "why": """why do you need that?|Why?|why do you need my phone number?|what's that for?
        |why are you asking|is that really necessary?|what do you need it for
        |why do I have to tell you that?|why do you want to know|그게 왜 필요해요?|왜요?
        |전화번호는 왜 물어보세요?|꼭 필요한가요?|왜 필요한데요|그건 어디에 쓰나요?""",
    "summary": """what do you have so far?|what have I told you?|can you recap|where are we?
        |give me a summary|what have you got so far|what did I say so far?|read it back to me
        |지금까지 뭐라고 했죠?|지금까지 입력한 내용 알려줘|정리해 주세요|어디까지 했죠?""",
    "repeat": """say that again|Could you repeat that?|pardon?|what was the question?|I didn't catch that
        |sorry?|come again?|sorry, what?|다시 말해 주세요|뭐라고요?|한 번 더 말씀해 주시겠어요?|네?
        |잘 못 들었어요""",
    "skip": """skip|can we skip this one?|next question|I'd rather not say|skip that
        |I don't want to answer that|건너뛰기|이건 넘어갈게요|건너뛰어 주세요|패스|다음 질문|건너뛸게요""",
    "back": """go back|wait, go back|previous question|can we go back a step?|undo that|뒤로
        |이전 질문으로 돌아가 주세요|뒤로 가기|이전으로|되돌려 줘""",
    "person": """let me talk to a person|I want to speak with a human|agent please|get me a real person
        |operator|can you transfer me to a representative?|is there someone I can talk to?|I need a human
        |상담원 연결해 주세요|사람이랑 얘기하고 싶어요|직원 바꿔 주세요|상담사요
        |상담원과 통화할 수 있을까요?""",
    "faq": """when are you open?|what are your opening hours|what time do you open on Sunday?
        |opening hours|what are your hours?|do you have parking?|where can I park?
        |영업시간이 어떻게 돼요?|주차 되나요?|몇 시에 열어요?""",
}
NOT_ASIDES = """back|my back hurts|I can't go back to work|the agent never called|Skip Johnson
    |next Friday|Friday again|a person|한 사람|한 시간 뒤로|다음 주 금요일|다시 시작|I am open on Friday
    |why not|Park|yes|no|cancel|네|다음에 올게요"""


def split(text):
    return [each.strip() for each in text.split("|")]


@cache
def desk(**settings):
    return Dialogue(Form.from_dict(DESK | settings))


def opened(*lines, dialogue=None, **options):
    chat = (dialogue or desk()).open(store=":memory:", **options)
    for line in lines:
        chat.say(line, at=AT)
    return chat


def of(slots, **settings):
    return Dialogue(Form.from_dict({"name": "order", "slots": slots, **settings}))


def read(text, asked):
    turn = Utterance(text=text, at=AT, asked=(asked,))
    return [
        each.value if each.action == "aside" else each.action for each in parse(turn, desk().form).commands
    ]


@pytest.mark.parametrize("asked", ["patient", "visit", "day"])
@pytest.mark.parametrize("kind", SAID)
def test_an_aside_is_known_in_many_wordings_and_gives_no_value(kind, asked):
    assert {text: found for text in split(SAID[kind]) if (found := read(text, asked)) != [kind]} == {}


def test_answers_are_no_asides():
    assert [text for text in split(NOT_ASIDES) if set(read(text, "visit")) & set(SAID)] == []


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("what are the options for the visit?", "You can choose checkup, surgery or back."),
        ("why do you need that?", "I need the phone because you said surgery for the visit."),
        ("why do you need the day?", "I need the day to complete your request."),
        (
            "what do you have so far?",
            "So far I have Friday, July 17, 2026 for the day, and surgery for the visit.",
        ),
        ("skip", "I can't go on without the phone."),
        ("are you open on Sunday?", "We open at 9."),
        ("let me talk to a person", "I'll ask for a person to help you."),
        ("say that again", ""),
    ],
)
def test_an_aside_is_answered_and_the_question_stands(said, answer):
    chat = opened("Friday", "surgery")
    before, reply = chat.reply, chat.say(said, at=AT)
    assert reply.text == f"{answer}\nCould you tell me the phone?".strip()
    assert (reply.facts, reply.asked) == (before.facts, before.asked)
    assert reply.event == ("handoff" if "person" in said else None)
    assert "question" in reply.run.reused
    assert chat.say("202-555-0143").asked == ("patient",)


def test_an_aside_leaves_an_offer_open_and_a_yes_beside_it_does_not_count():
    chat = opened("maybe Friday", "what are your hours?")
    assert "We open at 9." in chat.say("say that again").text
    assert chat.say("yes, why do you ask?").facts == {}
    assert list(chat.say("yes").facts) == ["day"]
    assert opened("maybe Friday", "skip").reply.offered == {}


def test_the_rest_of_a_message_is_read():
    reply = opened("Friday please, and do you have parking?").reply
    assert reply.text == "Got it: Friday, July 17, 2026.\nParking is free.\nCould you tell me the visit?"


def test_going_back_takes_one_answer_at_a_time_and_none_of_the_hosts():
    chat = opened("Friday", "surgery")
    chat.edit({"patient": "Ann"})
    assert [chat.say("go back").asked for _ in range(3)] == [("visit",), ("day",), ("day",)]
    assert chat.reply.facts == {"patient": "Ann"} and "no answer to go back to" in chat.reply.text
    chat.undo()
    assert list(chat.undo().facts) == ["day", "patient"]


def test_asides_follow_a_rewrite():
    chat = opened("Friday", "surgery", "why?")
    assert chat.rewrite(1, "checkup").text.startswith("I need the name to complete")
    assert list(chat.rewrite(2, "go back").facts) == ["day"]
    assert chat.rewrite(1, "hmm").facts == {}


def test_skipping_an_optional_slot_empties_it():
    reply = opened("Friday, 2 guests", "skip the guests").reply
    assert (list(reply.facts), reply.asked) == (["day"], ("visit",))


@pytest.mark.parametrize(
    ("wrong", "choice"), [("purple", "checkup"), ("블라블라", "검진"), ("skip", "checkup")]
)
def test_the_third_failure_offers_a_way_out(wrong, choice):
    chat = opened(
        "금요일이요" if choice == "검진" else "Friday", wrong, "왜요?" if choice == "검진" else "why?"
    )
    assert [chat.say(wrong).event for _ in range(3)] == [None, "handoff", "handoff"]
    assert choice in chat.reply.text and re.search("a person|상담원", chat.reply.text)
    assert chat.say("checkup").event is None and chat.say("?!").event is None


def test_a_refused_value_is_a_failure_and_an_opening_is_none():
    dialogue = of({"code": "int"})

    @dialogue.lookup(inputs={"code": "facts.code"})
    def known(code: int) -> Rejection | None:
        return Rejection("code", "No such code")

    chat = opened("Hi, I'd like to order", dialogue=dialogue)
    assert chat.reply.text == "Could you tell me the code?"
    assert [chat.say(each).event for each in "123"] == [None, None, "handoff"]
    assert chat.say("cancel").event == "cancelled"


def test_why_names_what_was_looked_up_and_not_the_lookup():
    dialogue = of({"serial": "int", "card": {"required": {"warranty.valid": False}}})

    @dialogue.lookup(inputs={"serial": "facts.serial"})
    def warranty(serial: int) -> dict[str, bool]:
        return {"valid": False}

    text = opened("12", "why?", dialogue=dialogue).reply.text
    assert "our records show for 12 for the serial" in text and "warranty" not in text


@pytest.mark.parametrize(
    ("aside", "words", "event"), [("person", "anyone alive", "handoff"), ("person", "a manager", None)]
)
def test_a_model_finds_asides_in_words_that_were_said(aside, words, event):
    answer = {"facts": [], "aside": aside, "aside_words": words}
    model = ScriptedModel(lambda prompt: answer if "Message:" in prompt else prompt)
    chat = opened("is anyone alive in there", model=model)
    assert chat.reply.event == event
    calls = len(model.calls)
    assert "nothing yet" in chat.say("what do you have so far?").text and len(model.calls) == calls


def test_a_forms_own_words_in_another_language_are_not_translated():
    phrases = {"ask": {"fr": "Votre {label} ?"}, "handoff": {"fr": "J'appelle un collègue."}}
    model = ScriptedModel(lambda _: {"facts": [], "language": "fr", "aside": "person"})
    dialogue = of({"day": {"type": "date", "label": {"fr": "jour"}}}, phrases=phrases)
    reply = opened("je veux parler à quelqu'un", dialogue=dialogue, model=model).reply
    assert (reply.text, reply.event) == ("J'appelle un collègue.\nVotre jour ?", "handoff")


def test_a_form_replaces_a_phrase_in_one_language():
    dialogue = of({"size": {"choices": {"small": ["소"]}}}, phrases={"noted": {"ko": "{facts:으로} 할게요."}})
    assert opened("소로 주세요", dialogue=dialogue).reply.text.startswith("소로 할게요.")
    assert opened("small", dialogue=dialogue).reply.text.startswith("Got it: small.")


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("notd: x", "Did you mean 'noted'"),
        ("noted: '{fact}'", r"has \{facts\}"),
        ("ask: '{label:x}'", "colon"),
    ],
)
def test_a_wrong_phrase_names_its_line(tmp_path, line, error):
    (path := tmp_path / "f.yaml").write_text(f"slots: {{day: date}}\nphrases:\n  {line}\n")
    with pytest.raises(DefinitionError, match=rf"f\.yaml:3: .*{error}"):
        Form.load(path)


def test_a_question_quotes_facts_and_other_braces_stay():
    slots = {"day": {"type": "date", "ask": "Which day, {name}? {x} {}"}, "name": "text"}
    chat = opened(dialogue=of(slots))
    assert chat.reply.text == "Which day? {x} {}"
    assert chat.edit({"name": "{day}"}).text.endswith("Which day, {day}? {x} {}")
    assert chat.edit({"name": "Bo"}).text.endswith("Which day, Bo? {x} {}")


def test_a_korean_reply_has_no_english_name_or_reason():
    dialogue = of({"party_size": "int", "pickupDay": "date"})

    @dialogue.lookup(inputs={"size": "facts.party_size"})
    def room(size: int) -> Rejection | None:
        return Rejection("party_size", "Too many") if size > 5 else None

    chat = opened(dialogue=dialogue)
    texts = [chat.say(each).text for each in ("안녕하세요", "9", "왜요?", "4", "지금까지 뭐라고 했죠?")]
    assert not re.search("[A-Za-z]", "".join(texts)), texts


@pytest.mark.parametrize("kind", [each for each in SAID if each != "back"])
def test_a_read_back_waits_through_an_aside(kind):
    dialogue = of({"day": "date", "guests": "int"}, confirm=True, faq=DESK["faq"])
    chat = opened("Friday for 4 guests", dialogue=dialogue)
    facts, said = chat.reply.facts, split(SAID[kind])
    for text in (said[0], f"yes, {said[1]}", said[-1]):
        reply = chat.say(text)
        assert (reply.confirming, reply.facts) == (True, facts), text
    assert not re.search("[A-Za-z]", reply.text)
    assert chat.say("네").complete
    reply = chat.say("go back")
    assert reply.complete and reply.facts == facts and "change" in reply.text


def test_asides_about_a_repeated_group():
    size = {"choices": ["small", "large"], "required": {"dish": "pizza"}}
    items = {"many": True, "slots": {"dish": {"choices": ["pizza", "cola"]}, "size": size}}
    chat = opened("a pizza", dialogue=of({"items": items, "day": "date"}))
    assert "small or large" in chat.say("what sizes do you have?").text
    assert "because you said pizza" in chat.say("why do you need the size?").text
    before = chat.say("large").facts
    assert chat.say("and a cola").facts != before == chat.say("go back").facts
