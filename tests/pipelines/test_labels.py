import pytest

from lineage.nodes import Form
from lineage.nodes.forms import Slot
from lineage.pipelines import Dialogue


@pytest.mark.parametrize(
    ("name", "labels", "english"),
    [
        ("visit_day", {"ko": "방문일"}, "visit day"),
        ("visitDay", {"": "방문일"}, "visit day"),
        ("visit_day", {"ko": "방문일", "en": "day"}, "day"),
        ("visit_day", {"en": "방문일"}, "방문일"),
        ("날짜", {"ko": "방문일"}, "방문일"),
        ("day_날짜", {"ko": "방문일"}, "방문일"),
    ],
)
def test_english_prefers_a_latin_name_to_a_korean_label(name, labels, english):
    slot = Slot(name, labels=labels)
    assert (slot.label("en"), slot.label("ko")) == (english, "방문일")


def test_a_form_labelled_in_korean_opens_in_korean_and_answers_english_in_english():
    slots = {"visit_day": {"type": "date", "label": "방문일"}, "guests": {"type": "int", "label": "인원"}}
    with Dialogue(Form.from_dict({"name": "visit", "slots": slots})).open(store=":memory:") as chat:
        assert chat.reply.language == "ko"
        assert "방문일" in chat.reply.text
        text = chat.say("I would like to come next Monday").text
        assert "visit day" in chat.say("what do you have so far?").text
    assert "guests" in text
    assert not any("가" <= letter <= "힣" for letter in text)
