import asyncio
import random

import pytest

from lineage import InputError, Model, ModelError
from lineage.data.changes import changes_text
from lineage.testing import ScriptedModel
from tests.model.server import ChatServer

MEMO = """\
# Ferries

The ferry sails twice a day.  A crossing costs $71 for each car. Bicycles go free.

- Repair the north pier.
- Hire two deckhands. Train them in May.

1. Ask the council.
2. Sign the lease.
"""
KOREAN = "배는 하루에 두 번 다닙니다. 요금은 3만 원입니다. 자전거는 무료입니다."
FARE = changes_text({"fares": "Each car costs $71 a crossing."}, {"fares": "Each car costs $83 a crossing."})
DOGS = changes_text({"rules": ""}, {"rules": "Dogs must wear a leash, and the fine is $40."})
NOTHING = {"edits": []}


def edits(*rows):
    return {"edits": [{"action": action, "sentence": number, "text": text} for action, number, text in rows]}


def revised(replies, instruction, text=MEMO, **options):
    """Also asserts that the script was used up."""
    model = ScriptedModel(replies)
    result = model.revise(text, instruction, **options)
    assert len(model.calls) == len(replies)
    return result


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        (("replace", 2, "It sails hourly."), "The ferry sails twice a day.", "It sails hourly."),
        (("replace", 1, "Boats"), "# Ferries", "# Boats"),
        (("replace", 1, "[1] ## Boats"), "# Ferries", "## Boats"),
        (("replace", 5, "* Paint it."), "- Repair the north pier.", "- Paint it."),
        (("add", 0, "DRAFT"), "# Ferries", "DRAFT\n\n# Ferries"),
        (("add", 1, "Read on."), "# Ferries", "# Ferries\n\nRead on."),
        (("add", 4, "Dogs too."), "free.", "free. Dogs too."),
        (("add", 4, "## Work"), "free.", "free.\n\n## Work"),
        (("add", 6, "Buy rope."), "May.", "May.\n- Buy rope."),
        (("add", 9, "Sail."), "lease.", "lease.\n3. Sail."),
        (("delete", 1, ""), "# Ferries\n\n", ""),
        (("delete", 4, ""), " Bicycles go free.", ""),
        (("delete", 5, ""), "- Repair the north pier.\n", ""),
        (("delete", 6, ""), "Hire two deckhands. ", ""),
        (("delete", 9, ""), "\n2. Sign the lease.", ""),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_one_call_makes_an_edit_and_keeps_every_other_byte(edit, old, new, newline):
    result = revised([edits(edit)], "Do as I say.", MEMO.replace("\n", newline))
    assert result == MEMO.replace(old, new).replace("\n", newline)


def test_a_table_gains_a_row():
    table = "| pier | fee |\n|---|---|\n| north | 4 |\n"
    assert (
        revised([edits(("add", 3, "| south | 6 |"))], "Add the south pier.", table)
        == f"{table}| south | 6 |\n"
    )


def test_untouched_sentences_keep_their_order_under_any_edits():
    rng = random.Random(2)
    for _ in range(60):
        sentences = [f"Pier {name} is open." for name in rng.sample(range(1000), 9)]
        text = (
            "".join(each + rng.choice([" ", "  ", "\n", "\n\n", "\n- ", "\n\n1. "]) for each in sentences)
            + "End."
        )
        rows = [
            (rng.choice(["add", "replace", "delete"]), n, f"Boat {n} left.")
            for n in rng.sample(range(1, 10), 3)
        ]
        expected = [[each] for each in sentences]
        for action, number, _ in rows:
            expected[number - 1] *= action == "add"
        result = revised([edits(*rows)], "Do as I say.", text)
        assert [each for each in sentences if each in result] == [each for kept in expected for each in kept]
        assert sorted(filter(result.count, sentences), key=result.index) == list(
            filter(result.count, sentences)
        )
        assert [new in result for _, _, new in rows] == [action != "delete" for action, _, _ in rows]


def test_where_code_finds_nothing_the_model_decides():
    instruction = changes_text({"x": "The tunnel opens in 2031."}, {"x": "The tunnel opens in 2027."})
    assert revised(["No."], instruction) == revised(["Yes.", NOTHING], instruction) == MEMO
    assert revised(["yes", edits(("delete", 9, "")), "no"], instruction) == MEMO.replace(
        "2. Sign the lease.\n", ""
    )
    assert revised([NOTHING], "Mend any typos.") == MEMO
    assert revised([], " ") == MEMO


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (edits(("delete", 40, "")), "no sentence 40"),
        (edits(("replace", 2, " ")), "has no text"),
        (edits(("replace", 2, "No."), ("delete", 2, "")), "two edits"),
        ("Certainly!", "no valid JSON"),
    ],
)
def test_an_edit_that_does_not_apply_goes_back(bad, complaint):
    model = ScriptedModel([bad, edits(("delete", 4, ""))])
    assert model.revise(MEMO, "Drop the bicycles.", system="Be brief.") == MEMO.replace(
        " Bicycles go free.", ""
    )
    assert complaint in model.calls[1].messages[-1]["content"]
    assert model.calls[1].system.startswith("Be brief.")


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["CHANGE", "Bicycles go free.", "Bicycles pay."], MEMO.replace("go free", "pay")),
        (["Add.", "Bicycles ride on deck."], MEMO.replace("free.", "free. Bicycles ride on deck.")),
        (["REMOVE"], MEMO.replace(" Bicycles go free.", "")),
        (["WHOLE", "All new."], "All new."),
    ],
)
def test_a_model_that_only_copies_the_text_is_led_through_one_edit(answers, expected):
    copied = edits(("replace", 1, "# Ferries"), ("add", 2, "The ferry sails twice a day."))
    assert revised([copied, *answers], "See to the bicycles.") == expected


def test_a_misnumbered_replacement_finds_its_sentence():
    assert revised([edits(("replace", 2, "A crossing costs $83 for each car."))], FARE) == MEMO.replace(
        "71", "83"
    )


@pytest.mark.parametrize(
    ("text", "instruction", "answer", "old", "new"),
    [
        (MEMO, FARE, "A crossing costs $83 for each car.", "$71", "$83"),
        (MEMO, "The fare is $83 now, not $71.", "A crossing costs $83 for each car.", "$71", "$83"),
        (
            MEMO,
            changes_text({"pier": "north"}, {"pier": "south"}),
            "Repair the south pier.",
            "north",
            "south",
        ),
        (
            MEMO,
            changes_text({"x": "Bicycles go free, and must have lights and bells."}, {"x": ""}),
            "DELETE",
            " Bicycles go free.",
            "",
        ),
        (
            "Go. We raise $1.2 million.",
            changes_text({"goal": 1200000}, {"goal": 1500000}),
            "We raise $1.5 million.",
            "1.2",
            "1.5",
        ),
        (
            KOREAN,
            changes_text({"x": "요금은 3만 원이다."}, {"x": "요금은 5만 원이다."}),
            "요금은 5만 원입니다.",
            "3만",
            "5만",
        ),
    ],
)
def test_what_still_stands_is_asked_about_alone(text, instruction, answer, old, new):
    model = ScriptedModel([NOTHING, answer])
    assert model.revise(text, instruction) == text.replace(old, new)
    assert len(model.calls) == 2
    assert "council" not in model.calls[1].prompt


@pytest.mark.parametrize("edit", [("replace", 3, "$83"), ("delete", 3, "")])
def test_an_edit_that_loses_the_rest_of_its_sentence_is_asked_again(edit):
    assert revised([edits(edit), "A crossing costs $83 for each car."], FARE) == MEMO.replace("71", "83")


@pytest.mark.parametrize(
    ("sentence", "new", "hint"),
    [
        ("Open on Sundays, and host a weekly story hour.", "", "Replace sentence 2 with: Open on Sundays."),
        ("Host a weekly story hour, but close early.", "", "Replace sentence 2 with: Close early."),
        ("Parents told us that they want a weekly story hour in the hall.", "", "Delete sentence 2."),
        ("We hold a story hour weekly.", "", "Delete sentence 2."),
        (
            "All 20 enjoy the story hour.",
            "A story hour for 35 is held weekly.",
            "with: All 35 enjoy the story hour.",
        ),
    ],
)
def test_code_suggests_the_edit(sentence, new, hint):
    old = new.replace("35", "20") or "A story hour is held weekly."
    model = ScriptedModel([ModelError("Enough.")])
    with pytest.raises(ModelError, match="Enough"):
        model.revise(f"Hello. {sentence}", changes_text({"x": old}, {"x": new}))
    assert model.calls[0].prompt.endswith(hint)


def test_a_change_of_both_words_and_figures_needs_both():
    instruction = changes_text({"x": "A crossing costs $71 a car."}, {"x": "A crossing costs $83 a van."})
    half, whole = "A crossing costs $83 for each car.", "A crossing costs $83 for each van."
    assert revised([edits(("replace", 3, half)), whole], instruction) == MEMO.replace(
        "71 for each car", "83 for each van"
    )


def test_a_withdrawn_sentence_that_stands_word_for_word_is_deleted():
    instruction = changes_text({"x": "자전거는 무료입니다."}, {"x": ""})
    assert revised([NOTHING], instruction, KOREAN) == KOREAN.replace(" 자전거는 무료입니다.", "")


def test_an_addition_is_asked_for_until_it_has_its_figure():
    whole = "Dogs wear a leash, or pay a fine of $40."
    result = revised([edits(("add", 4, "$40")), "Dogs wear a leash, or pay a fine.", whole], DOGS)
    assert result.replace(f"3. {whole}\n", "") == MEMO != result


def test_the_model_may_overrule_a_suspicion_but_not_a_certainty():
    assert revised([NOTHING, "KEEP"], DOGS) == MEMO
    assert revised([NOTHING, "KEEP"], changes_text({"x": "Hats are $71."}, {"x": "Hats are $9."})) == MEMO
    assert revised([NOTHING, "KEEP", "KEEP", "Cars cost $83."], FARE) == "Cars cost $83."


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("Go. Of all patients, 12% are children.", "Sadly 12% of calls drop.", "Sadly 9% of calls drop."),
        ("Go. Each car costs $83 a crossing, up from $71.", "Each car costs $71.", "Each car costs $83."),
        (
            "Cars pay $20 to cross. Vans pay $30 to cross.",
            "Cars pay $10 to cross. Vans pay $20 to cross.",
            None,
        ),
    ],
)
def test_the_same_figure_may_mean_something_else(text, old, new):
    assert revised(["no"], changes_text({"x": old}, {"x": new or text}), text) == text


def test_a_sentence_that_moved_between_inputs_is_not_withdrawn():
    moved = changes_text({"a": "Bicycles go free.", "b": ""}, {"a": "", "b": "Bicycles go free."})
    assert revised(["no"], moved) == MEMO


@pytest.mark.parametrize(("may_stay", "kept"), [("Yes.", True), ("No, it may not.", False)])
def test_an_edit_far_from_any_change_is_questioned(may_stay, kept):
    both = edits(("replace", 3, "A crossing costs $83 for each car."), ("delete", 4, ""))
    assert revised([both, may_stay], FARE) == MEMO.replace("71", "83").replace(
        "" if kept else " Bicycles go free.", ""
    )


def test_an_addition_does_not_overwrite_a_sentence_that_may_stay():
    new = "Dogs must wear a leash, and the fine is $40."
    assert revised([edits(("replace", 4, new)), "yes"], DOGS) == MEMO.replace("free.", f"free. {new}")


@pytest.mark.parametrize(
    "first",
    [[{"edits": [], "rewrite": True}], [edits(*(("delete", n, "") for n in range(1, 8)))], ["a", "b", "c"]],
)
def test_it_writes_afresh_when_most_must_change_or_no_edit_applies(first):
    assert revised([*first, "Les bacs."], "Put it in French.") == "Les bacs."


def test_no_edits_are_asked_for_when_code_sees_that_most_must_change():
    text = " ".join(f"In {month} the fare is $71." for month in ["May", "June", "July", "August", "March"])
    assert revised(["Always $83."], changes_text({"fare": "$71"}, {"fare": "$83"}), text) == "Always $83."
    assert revised(["Hello."], "Greet them.", "") == "Hello."


def test_a_draft_that_is_surely_stale_is_never_returned():
    with pytest.raises(ModelError, match=r"no acceptable revision.*\$83 in place of \$71"):
        ScriptedModel(lambda prompt: "A crossing costs $71 for each car.").revise(MEMO, FARE)


def test_a_model_that_can_only_copy_a_withdrawn_claim_fails():
    text = "Hello. Parents told us that they want a weekly story hour in the hall."
    instruction = changes_text({"x": "A story hour is held weekly."}, {"x": ""})
    with pytest.raises(ModelError, match="still says what was withdrawn"):
        revised([NOTHING, text[7:], text[7:], text, text, text], instruction, text)


def test_check_sees_the_whole_text_and_its_complaint_goes_back():
    model = ScriptedModel([NOTHING, edits(("delete", 4, ""))])
    result = model.revise(MEMO, "Tidy.", check=lambda text: "No bicycles." if "Bicycles" in text else None)
    assert result == MEMO.replace(" Bicycles go free.", "")
    assert "No bicycles." in model.calls[1].prompt
    with pytest.raises(ModelError, match="Never"):
        revised([NOTHING, "Afresh."], "Tidy.", check=lambda text: "Never.", attempts=1)


def test_arevise_takes_an_async_check():
    async def check(text):
        return "Bicycles" not in text

    model = ScriptedModel([NOTHING, edits(("delete", 4, ""))])
    assert asyncio.run(model.arevise(MEMO, "Tidy.", check=check)) == MEMO.replace(" Bicycles go free.", "")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((None, "x"), {}, "text must be"),
        (("x", ["y"]), {}, "instruction must be"),
        (("x", "y"), {"attempts": 0}, "attempts"),
    ],
)
def test_mistakes_cost_no_call(arguments, options, message):
    model = ScriptedModel()
    with pytest.raises(InputError, match=message):
        model.revise(*arguments, **options)
    assert model.calls == []


@pytest.mark.slow
def test_a_server_is_held_to_the_schema_of_edits():
    with ChatServer(lambda request: '{"edits": []}') as server:
        assert Model("any", server.url, "none").revise(MEMO, "Tidy.", temperature=0) == MEMO
    [request] = server.requests
    assert request.body["temperature"] == 0
    assert "edits" in request.body["response_format"]["json_schema"]["schema"]["properties"]


@pytest.mark.parametrize(
    ("text", "after", "expected"),
    [
        ("- Tea\n\n1. Boil", 2, "- Tea\n\n1. Boil\n2. Pour"),
        ("- Tea\n\n- Rice", 1, "- Tea\n\n- Pour\n\n- Rice"),
        ("- Tea\n\n  - Boil\n  - Sip", 2, "- Tea\n\n  - Boil\n  - Pour\n  - Sip"),
    ],
)
def test_a_new_item_is_spaced_like_its_own_list(text, after, expected):
    model = ScriptedModel([{"edits": [{"action": "add", "sentence": after, "text": "Pour"}]}])
    assert model.revise(text, "Add a step.") == expected
