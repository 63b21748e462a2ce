import pytest

from lineage.nodes import Form
from lineage.pipelines import Dialogue, travel

CLINIC = {
    "name": "clinic",
    "slots": {
        "patient": {"type": "text", "label": {"en": "patient's name", "ko": "환자 이름"}},
        "visit": {
            "choices": {"first": ["first visit", "new patient", "초진"], "return": ["follow-up", "재진"]}
        },
        "day": {"type": "date", "ask": "Which day suits you?"},
        "insurer": {"type": "text", "required": {"visit": "first"}},
        "symptoms": {"choices": ["fever", "cough", "rash"], "many": True, "required": False},
        "adults": {"type": "int", "min": 1, "max": 9, "required": False, "label": {"ko": "성인"}},
        "children": {"type": "int", "required": False, "label": {"ko": "아이"}},
        "call-back": {"type": "phone", "required": False},
    },
}


@pytest.fixture
def clinic():
    return Dialogue(Form.from_dict(CLINIC))


@pytest.fixture
def desk(clinic):
    with clinic.open("desk", store=":memory:") as chat:
        yield chat


@pytest.fixture
def chat():
    with travel.open("kim", store=":memory:") as chat:
        yield chat
