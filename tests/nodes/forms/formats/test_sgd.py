import json
import warnings

import pytest

from lineage import DefinitionError
from lineage.nodes import ANY, Form
from tests.nodes.forms.formats.sgd_sample import kennels


@pytest.fixture
def load(tmp_path):
    def load(document, name=None, encoding="utf-8"):
        path = tmp_path / "schema.json"
        path.write_text(json.dumps(document, indent=1), encoding, newline="\r\n")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return Form.load(path, name)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_service_is_a_form_and_its_intents_are_tasks(load, encoding):
    form = load([kennels()], encoding=encoding)
    assert (form.name, form.notes) == ("Kennels_1", ())
    assert {name: (slot.type, slot.default) for name, slot in form.slots.items()} == {
        "city": ("text", None),
        "kennel_name": ("text", None),
        "start_date": ("text", None),
        "pen": ("choice", ANY),
        "grooming": ("bool", False),
        "fee": ("text", None),
    }
    assert list(form.slots["pen"].choices) == ["Snug", "Roomy"]
    assert {name: (task.required, task.optional) for name, task in form.tasks.items()} == {
        "FindKennel": (("city",), ("pen",)),
        "BookKennel": (("kennel_name", "start_date"), ("grooming",)),
    }


@pytest.mark.parametrize("spelling", ["DontCare", " dontcare "])
def test_no_preference_is_known_however_it_is_typed(load, spelling):
    service = kennels()
    service["intents"][0]["optional_slots"]["pen"] = spelling
    assert load([service]).slots["pen"].default is ANY


def test_one_of_several_services_is_picked_by_name(load):
    schema = [kennels(), {**kennels(), "service_name": "Catteries_1"}]
    assert load(schema, "Catteries_1").name == "Catteries_1"
    with pytest.raises(DefinitionError, match="pick one with name=: Kennels_1, Catteries_1"):
        load(schema)
    with pytest.raises(DefinitionError, match=r"no service 'Kennel_1'.*Kennels_1"):
        load(schema, "Kennel_1")


def test_what_is_not_carried_over_is_reported(load):
    service = kennels()
    service["slots"][0]["colour"] = "red"
    service["intents"][1] |= {"is_transactional": True, "result_slots": ["fee"]}
    service["intents"][1]["optional_slots"]["pen"] = "Snug"
    form = load([service])
    expected = ["'colour'", "is transactional", "'result_slots'", "'pen' has no default"]
    assert len(form.notes) == len(expected)
    for words, note in zip(expected, form.notes, strict=True):
        assert words in note and "schema.json" in note
    assert form.slots["pen"].default is None


@pytest.mark.parametrize(
    ("part", "index", "change", "message"),
    [
        ("intents", 0, {"required_slots": ["cty"]}, "unknown slot 'cty'.*city"),
        ("intents", 0, {"required_slots": ["pen"]}, "'pen' twice"),
        ("slots", 1, {"name": "city"}, "'city' is given twice"),
        ("slots", 3, {"possible_values": []}, "needs 'possible_values'"),
        ("slots", 3, {"is_categorical": "perhaps"}, "'is_categorical' of slot 'pen'"),
    ],
)
def test_a_mistake_names_the_file_and_line(load, part, index, change, message):
    service = kennels()
    service[part][index] |= change
    with pytest.raises(DefinitionError, match=rf"schema\.json:\d+.*{message}"):
        load([service])
