import pytest

from tests.nodes.reader.support import changes


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Maria Lopez", "guest=Maria Lopez"),
        ("It's under Maria Lopez", "guest=Maria Lopez"),
        ("Maria Lopez, 2 adults", "guest=Maria Lopez; adults=2"),
        ("김민수입니다", "guest=김민수"),
        ("김민수로 해주세요", "guest=김민수"),
        ("I need a room for 2 adults with breakfast", "adults=2; breakfast=true"),
    ],
)
def test_an_answer_loses_the_words_around_the_name(said, expected):
    assert changes("inn", said, "guest") == expected


@pytest.mark.parametrize(
    "said",
    ["thanks a lot", "hold on", "sorry, give me a second", "how are you today?", "잠시만요", "날씨 좋네요"],
)
def test_small_talk_is_nobodys_name(said):
    assert changes("inn", said, "guest") == ""


@pytest.mark.parametrize(
    "said", ["change the name to Bo Ray", "my name is actually Bo Ray", "the name is Bo Ray, not Ann Lee"]
)
def test_a_name_is_corrected_unasked(said):
    assert changes("inn", said, facts={"guest": "Ann Lee"}) == "guest=Bo Ray"


@pytest.mark.parametrize(
    ("asked", "said", "expected"),
    [
        ("order", "it's 00417", "order=00417"),
        ("order", "00417번이요", "order=00417"),
        ("product", "my router is broken, order number 00417", "product=router; order=00417"),
        ("product", "공유기가 고장났어요 주문번호 A-0042", "product=router; order=A-0042"),
        ("product", "I placed the order 100 days ago", ""),
        ("order", "I lost it", ""),
        ("order", "주문 번호 몰라요", ""),
        ("problem", "my order 12345 never shipped", "problem=my order 12345 never shipped"),
        ("product", "I want to order 2 routers", "product=router"),
        ("problem", "It drops the line every 10 minutes", "problem=It drops the line every 10 minutes"),
    ],
)
def test_codes_and_accounts_are_kept_as_said(asked, said, expected):
    assert changes("ticket", said, asked) == expected


@pytest.mark.parametrize(
    ("asked", "said", "expected"),
    [
        ("", "Find a studio in Upper Marlow", "city=Upper Marlow"),
        ("", "Book a class at Blue Kiln with Ines Varga", "studio_name=Blue Kiln; instructor=Ines Varga"),
        ("", "Book the one called wet clay please", "studio_name=wet clay"),
        ("studio_name", "Mud and Fire", "studio_name=Mud and Fire"),
        ("studio_name", "Blue Kiln at 7 pm", "studio_name=Blue Kiln; class_time=19:00"),
        ("class_date", "tomorrow, 3 wheels", "class_date=2026-07-16; number_of_wheels=3"),
        ("", "Is it near Upper Marlow?", ""),
        ("", "not in Upper Marlow", ""),
    ],
)
def test_untyped_slots_are_known_by_their_descriptions(asked, said, expected):
    assert changes("pottery", said, asked) == expected


@pytest.mark.parametrize("said", ["from Eastwick to Port Ellen", "to Port Ellen from Eastwick"])
def test_prepositions_tell_two_towns_apart(said):
    assert changes("removals", said) == "from_city=Eastwick; to_city=Port Ellen"
