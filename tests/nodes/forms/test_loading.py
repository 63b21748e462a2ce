import copy
import datetime
import json
from decimal import Decimal

import pytest
import yaml

from lineage.errors import DefinitionError
from lineage.nodes.forms import Form
from lineage.nodes.forms.fitting import problem_with
from lineage.nodes.forms.slot import condition_of, example_of, own_question, python_type_of
from lineage.nodes.values import ANY, Money

CLINIC = """\
name: clinic
slots:
  patient: {type: text, label: {en: patient's name, ko: 환자 이름}}
  visit:
    type: choice
    choices: {first: [first visit, new patient, 초진], return: [follow-up, 재진]}
  day: {type: date, ask: Which day suits you?}
  insurer: {type: text, required: {visit: first}}
  symptoms: {type: choice, choices: [fever, cough, rash], many: true, required: false}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="form.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return Form.load(tmp_path / name)

    return load


def test_a_form_file(load):
    form = load(CLINIC)
    assert list(form.slots) == ["patient", "visit", "day", "insurer", "symptoms"]
    assert form.tasks["clinic"].required == ("patient", "visit", "day")
    assert form.tasks["clinic"].optional == ("insurer", "symptoms")
    assert condition_of(form.slots["insurer"]) == {"visit": ("first",)}
    assert python_type_of(form.slots["symptoms"]) == list[str]
    assert [form.slots["patient"].label(code) for code in ("ko", "en")] == ["환자 이름", "patient's name"]
    assert [own_question(form.slots["day"], code) for code in ("ko", "en")] == [None, "Which day suits you?"]
    assert [form.slots["visit"].choice_label("first", code) for code in ("ko", "en")] == ["초진", "first"]


def test_a_question_mark_in_braces_loads_without_libyaml(load, monkeypatch):
    monkeypatch.delattr(yaml, "CSafeLoader", raising=False)
    assert own_question(load(CLINIC).slots["day"], "en") == "Which day suits you?"


def test_choices_and_cue_words_by_language(load):
    form = load("""slots:
      partySize: {type: int, words: {en: [people, guests], ko: 인원}, example: {en: four, ko: 네 명}}
      with: {choices: {Solo: {en: [alone, by myself], ko: 혼자}}}
    """)
    size, company = form.slots.values()
    assert (form.name, size.label("en"), example_of(size, "ko")) == ("form", "party size", "네 명")
    assert size.words == ("people", "guests", "인원")
    assert company.choices == {"Solo": ("alone", "by myself", "혼자")}
    assert company.choice_label("Solo", "en") == "alone"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_way_of_saving_gives_the_same_form(load, encoding, newline):
    data = yaml.safe_load(CLINIC.replace("Which day suits you?", '"Which day suits you?"'))
    expected = Form.from_dict(data).fingerprint()
    assert load(CLINIC.replace("\n", newline), encoding=encoding).fingerprint() == expected
    as_json = json.dumps(data, indent="\t").replace("\n", newline)
    assert load(as_json, "other.JSON", encoding).fingerprint() == expected


def test_the_fingerprint_is_plain_and_follows_the_rules_but_not_their_path(tmp_path):
    def fingerprint(folder, rule):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "c.yaml").write_text(CLINIC + "rules: c.dl", encoding="utf-8")
        (tmp_path / folder / "c.dl").write_text(rule)
        return json.dumps(copy.deepcopy(Form.load(tmp_path / folder / "c.yaml")).fingerprint())

    rule = 'needs(R, "symptoms") :- request(R).'
    assert fingerprint("a", rule) == fingerprint("b", rule) != fingerprint("c", "")


def test_choices_stay_as_typed(load):
    form = load("slots:\n  a: {choices: [yes, no, 010, 1.10, 12:30, 2026-01-01]}\n  on: {required: {a: no}}")
    assert list(form.slots["a"].choices) == ["yes", "no", "010", "1.10", "12:30", "2026-01-01"]
    assert condition_of(form.slots["on"]) == {"a": ("no",)}
    assert list(load('{"slots": {"a": {"choices": [1.10, 2]}}}', "f.json").slots["a"].choices) == [
        "1.10",
        "2",
    ]


@pytest.mark.parametrize(
    ("settings", "default"),
    [
        ("type: bool, default: no", False),
        ("type: int, default: 0", 0),
        ("type: number, default: 1.10", Decimal("1.10")),
        ("type: time, default: 9:30", datetime.time(9, 30)),
        ("type: date, default: 2026-03-01", datetime.date(2026, 3, 1)),
        ("type: phone, default: 01012345678", "01012345678"),
        ("type: money, default: {amount: 5, currency: USD}", Money(amount=Decimal(5), currency="USD")),
        ("choices: [a, b], many: true, default: a", ["a"]),
        ("default: {any: true}", ANY),
    ],
)
def test_a_default_is_typed_and_makes_the_slot_optional(load, settings, default):
    slot = load(f"slots:\n  a: {{{settings}}}").slots["a"]
    assert (slot.default, type(slot.default), slot.required) == (default, type(default), False)


def test_aliases_and_merges(load):
    form = load("slots:\n  a: &count {type: int, min: 1}\n  b: *count\n  c: {<<: *count, min: 2}")
    assert [(slot.type, slot.min) for slot in form.slots.values()] == [("int", 1), ("int", 1), ("int", 2)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  b: {type: dat}", "Did you mean 'date'"),
        ("  b: string", "Did you mean 'text'"),
        ("  b: {requird: false}", "Did you mean 'required'"),
        ("  b: {required: maybe}", "must be true or false"),
        ("  b: {required: {vist: first}}", "Did you mean 'visit'"),
        ("  b: {required: {visit: frist}}", "Did you mean 'first'"),
        ("  b: {required: {b: x}}", "circle"),
        ("  b: {ask: Hello, who is this}", "quotes"),
        ("  b: {label: {english: x}}", "language code"),
        ("  b: choice", "needs 'choices'"),
        ("  b: {type: int, choices: [1]}", "must be 'choice'"),
        ("  b: {choices: [x, x]}", "twice"),
        ("  b: {choices: {x: [same], y: [Same]}}", "would mean both"),
        ("  b: {type: int, min: 5, max: 1}", "above max"),
        ("  b: {type: int, max: '1,000'}", "must be a number"),
        ("  b: {type: int, max: 3, default: 4}", "outside the range"),
        ("  b: {type: date, default: 01/02/2026}", "written like 2026-03-31"),
        ("  b: {min: 1}", "is for int"),
        ("  b.c: text", "lookup"),
        ("  visit: text", "'visit' is given twice"),
        ("  b: {type: int, type: text}", "'type' is given twice"),
        ("  b: !!python/object:os.system x", "tag"),
        ("  b: &loop [*loop]", "alias"),
        ("  b: [unclosed", "not valid YAML"),
        ("\tb: text", "spaces, not tabs"),
        ("```", "Remove the ```"),
        ("  b:\xa0{type: int}", "no-break space"),
        ("  b: \x07", "U+0007"),
        ("slot: {}", "Did you mean 'slots'"),
        ("tasks: {book: {required: [visits]}}", "Did you mean 'visit'"),
        ("rules: absent.dl", "no rules file"),
        ("--- {slots: {}}", "second YAML document"),
    ],
)
def test_a_mistake_names_file_and_line(load, line, message):
    with pytest.raises(DefinitionError) as raised:
        load(f"slots:\n  visit: {{choices: [first, return]}}\n{line}\n")
    assert "form.yaml:3: " in str(raised.value)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"slots": {\n"a": "int",\n"a": "text"}}', "f.json:3: 'a' is given twice"),
        ('{"slots": {\n"a": "int",\n}}', "f.json:2: .*a comma comes before the closing '}'"),
        ('{"slots": {"a": {"choices": [\n"x",\n\n]}}}', "f.json:2: .*a comma comes before the closing ']'"),
        ('{"slots": {\n// who\n"a": "int"}}', "f.json:2: .*it has a comment"),
        ('{"slots": {"a": "int"}}\n/* end */', "f.json:2: .*it has a comment"),
        ('# form\n{"slots": {"a": "int"}}', "f.json:1: .*it has a comment"),
        ("", "f.json:1: .*the file is empty"),
        (" \n\n", "f.json:1: .*the file is empty"),
        ('{"slots": {"a": "x,]",\n"b": }}', "f.json:2: this is not valid JSON: Expecting value"),
        ('{"slots": {\n"a": {"typ": "int"}}}', "f.json:2: .*Did you mean 'type'"),
        ("[]", "f.json:1: a form must be a mapping"),
        ("[" * 200_000, "limit of 100 levels"),
    ],
    ids=range(12),
)
def test_a_mistake_in_json(load, text, message):
    with pytest.raises(DefinitionError, match=message):
        load(text, "f.json")


def test_a_mistake_in_a_dict_names_its_keys():
    with pytest.raises(DefinitionError, match=r"form\.slots\.day\.type: .*'date'"):
        Form.from_dict({"name": "f", "slots": {"day": {"type": "dat"}}})


def test_missing_empty_and_misnamed_files(load, tmp_path):
    with pytest.raises(DefinitionError, match="cannot be read"):
        Form.load(tmp_path / "absent.yaml")
    with pytest.raises(DefinitionError, match="at least one slot"):
        load("# nothing yet\n")
    with pytest.raises(DefinitionError, match=r"\.yaml, \.yml, \.json"):
        load(CLINIC, "form.txt")
    load(CLINIC)
    with pytest.raises(DefinitionError, match="Did you mean 'clinic'"):
        Form.load(tmp_path / "form.yaml", name="clinik")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 5_000_001, "5 MB"),
        ("slots:\n" + "".join(f"  s{i}: text\n" for i in range(2001)), "2,000"),
        ("slots: " + "[" * 5000, "100 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(200)), "100 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(30)), "5 MB"),
    ],
    ids=["bytes", "slots", "nesting", "nesting by alias", "aliases"],
)
def test_a_limit_is_named(load, text, limit):
    with pytest.raises(DefinitionError, match=f"limit of {limit}"):
        load(text)


@pytest.mark.parametrize(
    ("settings", "value", "code"),
    [
        ({"type": "int", "min": 0}, 0, None),
        ({"type": "int", "min": 1}, 0, "too_small"),
        ({"type": "int"}, True, "type"),
        ({"type": "int"}, ANY, None),
        ({"type": "number"}, Decimal("NaN"), "type"),
        ({"type": "date"}, datetime.datetime(2026, 1, 1), "type"),
        ({"type": "money", "max": 10}, Money(amount=Decimal(5), upper=Decimal(11)), "too_large"),
        ({"type": "email"}, "kim@", "format"),
        ({"type": "phone"}, "+82 10-1234-5678", None),
        ({"type": "text"}, " ", "empty"),
        ({"choices": ["a"], "many": True}, ["a", "b"], "choice"),
        ({"choices": ["a"], "many": True}, "a", "type"),
    ],
)
def test_whether_a_value_fits(settings, value, code):
    problem = problem_with(Form.from_dict({"name": "f", "slots": {"a": settings}}).slots["a"], value)
    assert (problem and problem.code) == code
