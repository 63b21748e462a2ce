import pytest

from lineage.errors import DefinitionError
from lineage.nodes import Form
from lineage.targets.loading import load_target

pytestmark = pytest.mark.filterwarnings("ignore:Not all of")
FILES = {
    "domain/forms.yml": "version: '3.1'\nforms:\n  table_form:\n    required_slots: [guests, seat]\n",
    "domain/a/guests.yaml": "version: '3.1'\nslots:\n  guests: {type: float, max_value: 8}\nresponses:\n",
    "domain/seat.yml": "slots:\n  seat: {type: bool}\n  guests: {type: text}\n"
    "responses:\n  utter_ask_guests:\n  - text: How many?\n",
    "domain/nlu.yml": "nlu:\n- intent: greet\n",
    "domain/empty.yml": "",
    "domain/.old/forms.yml": "{",
    "config.yml": "language: en\n",
}


@pytest.fixture
def project(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("folder", ["", "/domain", "/domain:table_form"])
def test_the_files_of_a_folder_are_one_domain(project, folder):
    form = load_target(f"{project}{folder}").dialogue.form
    assert {name: slot.type for name, slot in form.slots.items()} == {"guests": "number", "seat": "bool"}
    assert form.slots["guests"].questions == {"": "How many?"}
    assert "seat.yml:3: 'guests' is also defined at" in form.notes[0]
    assert "max_value 8. In Rasa that only scales a feature; here it is enforced" in form.notes[1]


def test_a_mistake_names_its_own_file(project):
    (project / "domain/a/guests.yaml").write_text("slots:\n  guests: {type: float, max_value: many}\n")
    with pytest.raises(DefinitionError, match=r"guests\.yaml:2: "):
        Form.load(project / "domain")
    with pytest.raises(DefinitionError, match="no YAML file in it has 'forms'"):
        Form.load(project / "domain/a")
