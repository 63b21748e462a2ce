from decimal import Decimal

import pytest

from lineage.errors import DefinitionError
from lineage.nodes import Form
from lineage.nodes.forms.slot import own_question
from lineage.pipelines import Dialogue

pytestmark = pytest.mark.filterwarnings("ignore:Not all of")

RESPONSES = """
responses:
  utter_ask_size:
  - text: Which frame?
    buttons:
    - {title: Small one, payload: '/inform{"frame": "s"}'}
    - {title: Large one, payload: '/inform{{"frame":"l"}}'}
  utter_ask_hire_form_contact: [{text: "Where do we send the receipt?"}]
  utter_ask_contact: [{text: "Your email?"}]
  utter_ask_helmet: [{text: "A helmet with the {size} bike?"}]
actions: [utter_ask_size, validate_hire_form]
"""
MAPPINGS = {
    "size": "[{type: from_entity, entity: frame}]",
    "contact": "[{type: from_entity, entity: email}]",
    "helmet": "[{type: from_intent, intent: ok, value: yes}, {type: from_intent, intent: nah, value: no}]",
}
PLAIN = "slots: {size: {type: text}, contact: {type: any}, helmet: {type: unfeaturized}}\n"
MAPPED = ", ".join(f"{name}: {each}" for name, each in MAPPINGS.items())
CONTACT = f"contact: {MAPPINGS['contact']}"
LAYOUTS = {
    "early 2": f"{PLAIN}forms:\n  hire_form: {{{MAPPED}}}\n  lost_key_form: {{{CONTACT}}}",
    "late 2": f"{PLAIN}forms:\n  hire_form: {{required_slots: {{{MAPPED}}}}}\n"
    f"  lost_key_form: {{required_slots: {{{CONTACT}}}}}",
    "3": "slots:\n"
    + "".join(f"  {name}: {{type: any, mappings: {each}}}\n" for name, each in MAPPINGS.items())
    + "forms:\n  hire_form: {required_slots: [size, contact, helmet]}\n"
    "  lost_key_form: {ignored_intents: [], required_slots: [contact]}",
}


@pytest.fixture
def load(tmp_path):
    def load(text, name=None):
        (tmp_path / "domain.yml").write_text(text, encoding="utf-8")
        return Form.load(tmp_path / "domain.yml", name)

    return load


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_conversation(load, layout):
    with pytest.warns(UserWarning, match="validate_hire_form"):
        form = load(LAYOUTS[layout] + RESPONSES, "hire_form")
    assert any("validate_hire_form" in note and "utter_" not in note for note in form.notes)
    with Dialogue(form).open(store=":memory:") as chat:
        assert chat.reply.text.startswith("Which frame?")
        assert "Where do we send the receipt?" in chat.say("large one").text
        assert "A helmet with the size bike?" in chat.say("jo@example.org").text
        reply = chat.say("no")
    assert reply.complete and reply.facts == {"size": "l", "contact": "jo@example.org", "helmet": False}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_with_no_name_each_form_is_a_task_with_its_own_questions(load, layout):
    with Dialogue(load(LAYOUTS[layout] + RESPONSES)).open(store=":memory:") as chat:
        reply = chat.say("I have a lost key")
        assert (reply.task, reply.missing) == ("lost_key_form", ("contact",))
        assert "Your email?" in reply.text
        assert "send the receipt?" in chat.edit({"size": "s"}, task="hire_form").text


def test_each_task_asks_in_its_forms_order(load):
    form = load("forms: {f: {required_slots: [a, b, sure]}, g: {required_slots: [c, b, d, sure]}}")
    with Dialogue(form).open(store=":memory:") as chat:
        assert chat.edit({}, task="f").missing == ("a", "b", "sure")
        assert chat.edit({}, task="g").missing == ("c", "b", "d", "sure")
    opposed = load("forms: {f: {required_slots: [a, b]}, g: {required_slots: [b, a]}}")
    assert any("differ on the order" in note for note in opposed.notes)


def entity(name):
    return f"{{type: any, mappings: [{{type: from_entity, entity: {name}}}]}}"


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("x", "{type: categorical, values: [010, no, No, __other__]}", {"choices": {"010": (), "no": ()}}),
        ("x", "{type: categorical, values: [true, false]}", {"type": "bool"}),
        ("x", "{type: float, min_value: 1, max_value: 8.5}", {"min": 1, "max": Decimal("8.5")}),
        ("x", "{type: float, min_value: 0.0, max_value: 1.0}", {"type": "number", "max": None}),
        ("x", "{type: list}", {"type": "text", "many": True}),
        ("x", "{type: bool, initial_value: false}", {"default": False, "required": False}),
        ("x", "{type: text, initial_value: null}", {"required": True}),
        ("guests", entity("number"), {"type": "number"}),
        ("order_number", entity("number"), {"type": "text"}),
        ("amount-due", entity("amount-of-money"), {"type": "money"}),
        ("start_date", entity("time"), {"type": "date"}),
        ("start_time", entity("time"), {"type": "time"}),
        (
            "x",
            "{type: text, mappings: [{type: from_entity, entity: email, conditions: [{active_loop: g}]}]}",
            {"type": "text"},
        ),
    ],
)
def test_slot_types(load, name, settings, expected):
    slot = load(f"slots: {{{name}: {settings}}}\nforms: {{f: {{required_slots: [{name}]}}}}").slots[name]
    assert {key: getattr(slot, key) for key in expected} == expected


@pytest.mark.parametrize(("question", "kind"), [("Do you need a lock?", "bool"), ("Which lock?", "text")])
def test_the_question_decides_between_an_entity_and_yes_or_no(load, question, kind):
    mappings = MAPPINGS["helmet"].replace("[", "[{type: from_entity, entity: lock}, ")
    form = load(f"forms: {{f: {{lock: {mappings}}}}}\nresponses: {{utter_ask_lock: [{{text: {question}}}]}}")
    assert form.slots["lock"].type == kind


def test_a_repeated_section_must_be_the_same(load):
    assert len(load(LAYOUTS["3"] + "\nactions: [a]\nactions: [a]").tasks) == 2
    with pytest.raises(DefinitionError, match="'actions' is given twice"):
        load(LAYOUTS["3"] + "\nactions: [a]\nactions: [b]")


def test_what_is_not_carried_over_is_noted(load):
    form = load("""
slots:
  score: {type: addons.Score, mappings: [{type: custom}]}
  zz_confirm: {type: bool}
  spare: {type: text}
forms:
  f: {ignored_intents: [joke], required_slots: [requested_slot, score, zz_confirm]}
  dynamic: {required_slots: []}
responses:
  utter_ask_score:
  - {text: "Again?", condition: [{type: slot, name: spare, value: x}]}
  - {text: "Score?"}
""")
    assert form.tasks["f"].required == ("score", "zz_confirm")
    assert own_question(form.slots["score"], "en") == "Score?"
    for word in (
        "addons.Score",
        "custom code",
        "steers",
        "spare",
        "joke",
        "requested_slot",
        "dynamic",
        "conditions",
    ):
        assert any(word in note for note in form.notes), word


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (LAYOUTS["3"], "hire", "Did you mean 'hire_form'"),
        ("intents: [hi]\nforms: [a_form]", None, "domain.yml:2: 'forms' lists only names"),
        ("intents: [hi]", None, "no 'forms'"),
        ("forms:\n  f:\n    required_slot: [a]", None, ":3: .*Did you mean 'required_slots'"),
        ("forms:\n  f:\n    required_slots:", None, ":2: form 'f' lists no slots"),
        ("forms: {f: {required_slots: [a]}}\nslots:\n  a: {mappings: [oops]}", None, ":3: a mapping of"),
    ],
)
def test_mistakes_name_the_line(load, text, name, message):
    with pytest.raises(DefinitionError, match=message):
        load(text, name)
