import pytest

from tests.nodes.reader.support import changes, chat, say

BOOKED = {"guest": "Ann Lee", "adults": 2, "children": 1, "view": "sea", "breakfast": True, "budget": "$500"}


@pytest.mark.parametrize(
    ("asked", "expected", "sayings"),
    [
        ("children", "0", ["zero", "none, thanks", "we don't have any", "없어요", "애는 없어요"]),
        ("adults", "1", ["just me", "저 혼자요"]),
        ("breakfast", "false", ["no thanks", "we'll skip it", "필요 없어요", "안 먹을게요"]),
        ("breakfast", "true", ["sure", "네 주세요"]),
        ("view", "any", ["I don't mind", "I'm flexible", "아무거나요"]),
    ],
)
def test_nothing_no_and_anything_are_answers(asked, expected, sayings):
    read = {said: changes("inn", said, asked).casefold() for said in sayings}
    assert read == dict.fromkeys(sayings, f"{asked}={expected}")


@pytest.mark.parametrize(
    "said",
    [
        "I think so",
        "yes, I guess so",
        "네 그런 것 같아요",
        "not sure",
        "no idea",
        "안 정했어요",
        "아직 모르겠어요",
        "못 들었어요",
        "안 될까요?",
    ],
)
def test_not_knowing_is_not_no(said):
    assert changes("inn", said, "breakfast") == ""


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("not 2 adults, 3", "adults=3"),
        ("바다 말고 정원", "view=garden"),
        ("아이 한 명 더요", "children=2"),
        ("skip breakfast", "breakfast=false"),
        ("drop the breakfast please", "breakfast=false"),
        ("조식은 빼주세요", "breakfast=false"),
        ("forget the breakfast", "breakfast=-"),
        ("예산은 빼주세요", "budget=-"),
        ("don't drop the breakfast", ""),
        ("don't skip breakfast", ""),
        ("조식 빼지 마세요", ""),
        ("is breakfast included?", ""),
        ("I don't need another booking", ""),
        ("do I need a new reservation?", ""),
        ("다른 예약은 없어요", ""),
        ("새로 예약한 방이 좋네요", ""),
        ("the name is wrong", ""),
        ("remove one child", "children=0"),
        ("예산 빼고 조식 포함해주세요", "budget=-"),
    ],
)
def test_a_correction_changes_its_slot_and_no_other(said, expected):
    assert changes("inn", said, facts=BOOKED) == expected


@pytest.mark.parametrize("said", ["start over", "I'd like to make another booking", "새로 예약할게요"])
def test_a_new_request_starts_empty(said):
    assert changes("inn", said, facts=BOOKED) == "; ".join(f"{name}=-" for name in BOOKED)


@pytest.mark.parametrize("said", ["the fever is gone", "no fever", "열은 내렸어요", "열은 없어요"])
def test_what_is_over_leaves_a_list(said):
    assert changes("clinic", said, facts={"symptoms": ["fever", "cough"]}) == "symptoms=cough"


def test_doing_a_thing_again_does_not_add_to_its_amount():
    with chat("allowance") as talk:
        talk.edit({"amount": "$50", "recipient": "Bob"})
        facts = say(talk, "send another $20 to Ann").facts
    assert (facts["amount"].amount, facts["recipient"]) == (20, "Ann")


def test_spoken_digits_are_part_of_a_phone_number():
    assert changes("clinic", "공일공 1234 5678", "phone") == "phone=010 1234 5678"


@pytest.mark.parametrize(
    ("form", "asked", "said", "reason"),
    [
        ("clinic", "", "add hiccups", '"hiccups" is not a choice'),
        ("ticket", "product", "toaster", '"toaster" is not a choice'),
        ("ticket", "email", "kim at example dot org", "is not an email address"),
    ],
)
def test_an_invalid_value_gets_its_reason(form, asked, said, reason):
    with chat(form) as talk:
        reply = say(talk, said, asked)
    assert reply.facts == {}
    assert reason in reply.text
