import pytest

from tests.nodes.reader.support import changes, chat, say

RESULT = {"studio_name": "Blue Kiln", "opening_hours": "9 to 5"}
RECAP = {"studio_name": "Blue Kiln", "class_date": "August 3", "class_time": "7 pm"}


@pytest.mark.parametrize(
    ("during", "said", "expected"),
    [
        (None, "I'm looking for a studio", "FindStudio"),
        (None, "Please reserve a class", "BookClass"),
        (None, "hello", None),
        ("FindStudio", "Great, book it", "BookClass"),
        ("FindStudio", "don't book it", "FindStudio"),
        ("FindStudio", "Do they let you book online?", "FindStudio"),
        ("FindStudio", "tomorrow at 7 pm", "BookClass"),
        ("BookClass", "thanks", "BookClass"),
    ],
)
def test_the_words_pick_the_task(during, said, expected):
    with chat("pottery") as talk:
        talk.edit({}, task=during)
        assert say(talk, said).task == expected


def test_the_hosts_question_shows_the_task():
    with chat("pottery") as talk:
        talk.edit({}, task="FindStudio")
        assert say(talk, "7 pm", "class_time").task == "BookClass"


def test_the_hosts_choice_outranks_the_words():
    with chat("pottery") as talk:
        assert say(talk, "book a class", task="FindStudio").task == "FindStudio"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("yes", "studio_name=Blue Kiln"),
        ("That sounds lovely", "studio_name=Blue Kiln"),
        ("book a class there", "studio_name=Blue Kiln"),
        ("좋아요", "studio_name=Blue Kiln"),
        ("no", ""),
        ("that's not good", ""),
        ("Nice, but is there another one?", ""),
        ("Is it good?", ""),
    ],
)
def test_a_result_is_taken_by_yes_by_praise_or_by_acting_on_it(said, expected):
    assert changes("pottery", said, task="FindStudio", offered=RESULT) == expected


def test_an_offer_outlasts_a_question_about_it():
    with chat("pottery") as talk:
        talk.edit({}, task="FindStudio")
        assert say(talk, "When does it open?", offered=RESULT).facts == {}
        assert say(talk, "That works for me").facts == {"studio_name": "Blue Kiln"}


def test_no_with_a_value_corrects_that_value_of_a_recap():
    with chat("pottery") as talk:
        talk.edit({}, task="BookClass")
        assert say(talk, "No, at 6 pm", offered=RECAP).facts == {"class_time": "18:00"}
        facts = say(talk, "yes").facts
    assert facts == {**RECAP, "class_time": "18:00"}


@pytest.mark.parametrize(
    ("said", "expected"), [("the second", "view=garden"), ("첫 번째요", "view=sea"), ("yes", "")]
)
def test_one_of_several_offers_must_be_picked(said, expected):
    assert changes("inn", said, offered={"view": ["sea", "garden"]}) == expected
