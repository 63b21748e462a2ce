"""Repeated groups: their forms, their rules, and what branches, edits and models make of them."""

import json

import pytest
from pydantic import BaseModel, Field

from lineage import DefinitionError, InputError
from lineage.nodes import Form
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel
from tests.cli.conftest import cli  # noqa: F401
from tests.web.clients import mounted

PARTS = {
    "dish": {"choices": {"pizza": ["피자"], "salad": ["샐러드"], "cola": ["콜라", "coke"]}},
    "count": {"type": "int", "min": 1, "max": 20, "default": 1},
    "size": {"choices": {"small": ["스몰"], "large": ["라지", "큰"]}, "required": {"dish": "pizza"}},
    "toppings": {"choices": {"olives": ["올리브"], "ham": ["햄"]}, "many": True, "required": False},
}
SLOTS = {
    "items": {"many": True, "slots": PARTS},
    "name": "name",
    "guests": {"type": "int", "required": False},
}


def order(rules="", **slots):
    return Dialogue(Form.from_dict({"name": "order", "slots": SLOTS | slots, "rules": rules}))


def lines(facts, group="items"):
    return ", ".join(" ".join(map(str, item.values())) for item in facts.get(group, ()))


@pytest.fixture
def chat():
    with order().open(store=":memory:") as chat:
        yield chat


@pytest.mark.slow
def test_each_item_has_its_own_missing_parts(chat):
    assert chat.reply.missing == ("items", "name")
    reply = chat.say("a cola and two pizzas")
    assert reply.facts == {"items": [{"dish": "cola", "count": 1}, {"dish": "pizza", "count": 2}]}
    assert (reply.missing, reply.asked) == (("items[1].size", "name"), ("items[1].size",))
    assert "pizza" in chat.say("why do you need that?").text
    reply = chat.say("make one of them large")
    assert reply.missing == ("items[2].size", "name") and "second pizza" in reply.text
    assert chat.say("small").missing == ("name",)
    assert lines(chat.undo().facts) == "cola 1, pizza 1 large, pizza 1"


def test_words_for_several_items_are_offered_in_turn(chat):
    chat.say("two large pizzas and a cola")
    assert lines(chat.say("make it three").facts) == "pizza 2 large, cola 1"
    assert "3 pizzas" in chat.say("no").text
    assert lines(chat.say("yes").facts) == "pizza 3 large, cola 1"


def test_later_turns_follow_a_rewrite_without_being_read_again(chat):
    for text in ("two pizzas and a cola", "large", "drop the cola", "another salad"):
        chat.say(text)
    reply = chat.rewrite(0, "a cola, a salad and three pizzas")
    assert lines(reply.facts) == "salad 2, pizza 3 large"
    assert [name for name in reply.run.executed if name.startswith("parse")] == ["parse[0]"]


def test_an_edit_takes_a_list_of_dicts_or_words(chat):
    reply = chat.edit({"items": [{"count": "two", "dish": "coke", "size": "large"}, {"dish": "pizza"}]})
    assert reply.facts["items"] == [{"dish": "cola", "count": 2}, {"dish": "pizza"}]
    assert reply.missing == ("items[1].size", "name")
    assert lines(chat.edit({"items": "3 salads"}).facts) == "salad 3"
    assert "items" in chat.edit({"items": []}).missing


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"items": [{"dish": "soup"}]}, r"items\[0\]\.dish: .*not a choice"),
        ({"items": [{"dish": "cola"}, {"dish": "cola", "count": 0}]}, r"items\[1\]\.count: .*at least 1"),
        ({"items": [{"dsh": "cola"}]}, r"no part 'dsh'\. Did you mean 'dish'"),
        ({"items": ["cola"]}, r"items\[0\]: an item is a dict"),
        ({"items": {"dish": "cola"}}, "takes a list of dicts"),
        ({"items": "soup, maybe"}, "not surely a list of items"),
        ({"items": [{"dish": "cola"}] * 201}, "past the limit of 200"),
        ({"items[0].size": "large"}, "the whole list"),
    ],
)
def test_a_bad_edit_names_its_place(chat, facts, message):
    with pytest.raises(InputError, match=message):
        chat.edit(facts)


RULES = """
.decl units(request: symbol, total: int64)
units(R, sum(N)) :- item_amount(R, "items.count", I, N).
violation(R, "items", "Five at most.") :- units(R, Total), Total > 5.
needs(R, "guests") :- amount(R, "items", Lines), Lines > 2.
"""


def test_rules_count_and_sum_over_items():
    with order(RULES).open(store=":memory:") as chat:
        same = [{"dish": "cola", "count": 2}, {"dish": "salad", "count": 2}]
        assert chat.edit({"items": same, "name": "Ann"}).complete
        reply = chat.edit({"items": [*same, {"dish": "cola"}]})
        assert (reply.missing, reply.violations) == (("guests",), ())
        assert [each.message for each in chat.say("another salad").violations] == ["Five at most."]


def test_a_condition_holds_if_any_item_has_the_value():
    with order(ice={"type": "bool", "required": {"items.dish": "cola"}}).open(store=":memory:") as chat:
        assert chat.edit({"items": [{"dish": "salad"}, {"dish": "cola"}], "name": "Ann"}).missing == ("ice",)
        assert chat.say("yes").facts["ice"] is True
        reply = chat.say("drop the cola")
        assert reply.complete and "ice" not in reply.facts


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('item(R, "items.dsh", _, _)', "not a part of a group. Did you mean 'items.dish'"),
        ('item(R, "items.dish", _, "piza")', "Did you mean 'pizza'"),
        ('item_amount(R, "items.dish", _, _)', "no amount"),
        ('amount(R, "items.count", _)', "write item_amount"),
    ],
)
def test_a_rule_that_could_never_match_is_refused(rule, message):
    with pytest.raises(DefinitionError, match=message):
        order(f'needs(R, "guests") :- {rule}.')


def test_a_form_with_no_group_may_have_its_own_item():
    rules = '.decl item(name: symbol)\nitem("day").\nneeds(R, S) :- request(R), item(S).'
    form = Form.from_dict(
        {"name": "a", "slots": {"day": {"type": "date", "required": False}}, "rules": rules}
    )
    assert "groups" not in form.fingerprint()
    with Dialogue(form).open(store=":memory:") as chat:
        assert chat.reply.missing == ("day",)


@pytest.mark.parametrize(
    ("group", "line", "message"),
    [
        ("slots: {a: int}", 2, "needs 'many: true'"),
        ("many: true\n    slots: {}", 4, "from 1 to 50"),
        ("many: true\n    type: int\n    slots: {a: int}", 4, "takes no type"),
        ("many: true\n    default: []\n    max: 1.5\n    slots: {a: int}", 4, "default"),
        ("many: true\n    max: 1.5\n    slots: {a: int}", 4, "whole number"),
        ("many: true\n    slots:\n      a: {many: true, slots: {b: int}}", 5, "a group inside"),
        ("many: true\n    slots:\n      a: {type: int, required: {day: 1}}", 5, "reads no slot"),
        ("many: true\n    slots: {a: int}\n  b: {required: {items.c: 1}}", 5, "must name a part"),
    ],
)
def test_a_mistake_in_a_group_has_its_line(tmp_path, group, line, message):
    (path := tmp_path / "order.yaml").write_text(f"slots:\n  items:\n    {group}\n")
    with pytest.raises(DefinitionError, match=rf"order\.yaml:{line}\b.*{message}"):
        Form.load(path)


class Traveller(BaseModel):
    surname: str
    age: int = Field(ge=0)


class Trip(BaseModel):
    travellers: list[Traveller] = Field(min_length=2, max_length=3)


def test_a_list_of_models_is_a_group_and_a_branch_gets_models():
    trip = Dialogue(Form.from_model(Trip))

    @trip.branch(inputs={"people": "facts.travellers"})
    def years(people: list[Traveller]) -> int:
        return sum(each.age for each in people)

    with trip.open(store=":memory:") as chat:
        assert chat.edit({"travellers": [Traveller(surname="Kim", age=30)]}).missing == ("travellers",)
        assert chat.say("add Lee").missing == ("travellers[1].age",)
        assert chat.say("8").plan == {"years": 38}
        assert "#travellers.age> 8 ]" in trip.form.to_turtle(chat.reply.facts)


def test_a_branch_that_cannot_take_the_items_is_refused():
    with pytest.raises(DefinitionError, match="no part 'surname'"):

        @order().branch(inputs={"people": "facts.items"})
        def years(people: list[Traveller]) -> int:
            return 0


def says(text, claims, held=None):
    keys = ("slot", "words", "value", "action")
    reply = {"facts": [dict(zip(keys, (*each, "set"), strict=False)) for each in claims]}
    model = ScriptedModel(lambda prompt: json.dumps(reply) if "Message:" in prompt else "?")
    with order().open(store=":memory:", model=model) as chat:
        if held:
            chat.edit({"items": held})
        facts = chat.say(text).facts
    assert sum("Message:" in each.prompt for each in model.calls) == 1
    return lines(facts)


HELD = [{"dish": "pizza", "count": 2}, {"dish": "cola", "count": 1}]
PIES = "hook me up with two pies and a soda"


@pytest.mark.parametrize(
    ("text", "claims", "held", "expected"),
    [
        (
            PIES,
            [
                ("items[0].dish", "pies", "pizza"),
                ("items[0].count", "two", "2"),
                ("items[1].dish", "soda", "cola"),
            ],
            None,
            "pizza 2, cola",
        ),
        (
            PIES,
            [("items.count", "two", "2"), ("items.dish", "pies", "pizza"), ("items.dish", "soda", "cola")],
            None,
            "pizza 2, cola",
        ),
        (PIES, [("items[0].dish", "pies", "pizza"), ("items[0].count", "two", "9")], None, "pizza 2"),
        (PIES, [("items[0].dish", "greens", "salad"), ("items[0].colour", "pies", "red")], None, ""),
        ("go jumbo", [("items[0].size", "jumbo", "large")], HELD, "pizza 2 large, cola 1"),
        ("go jumbo", [("items.size", "jumbo", "large")], HELD, "pizza 2 large, cola 1"),
        ("ditch the soda", [("items[1]", "ditch the soda", "", "remove")], HELD, "pizza 2"),
        ("ditch the soda", [("items.dish", "soda", "cola", "remove")], HELD, "pizza 2"),
        ("some greens", [("items[0].dish", "greens", "salad")], HELD, "pizza 2, cola 1, salad"),
        ("two more sodas", [("items[1].count", "two more", "2", "increase")], HELD, "pizza 2, cola 3"),
        ("three salads", [("items[0].dish", "salads", "cola")], None, "salad 3"),
        ("my friend had a salad", [], HELD, "pizza 2, cola 1"),
    ],
)
def test_a_model_fills_a_group_and_code_checks_it(text, claims, held, expected):
    assert says(text, claims, held) == expected


@pytest.mark.slow
def test_a_group_is_edited_over_http_and_on_the_command_line(request, tmp_path):
    items = [{"dish": "pizza", "count": 2, "toppings": ["ham"]}, {"dish": "cola"}]
    answer = mounted(order()).post("/kim/edit", {"facts": {"items": items}})
    assert (answer["facts"], answer["missing"]) == ({"items": items}, ["items[0].size", "name"])
    (path := tmp_path / "order.json").write_text(json.dumps({"slots": SLOTS}))
    shell = request.getfixturevalue("cli")
    assert shell.json("edit", str(path), f"items={json.dumps(items)}")["facts"] == {"items": items}
    assert "is missing" in shell("why", "items[0].size").stdout
