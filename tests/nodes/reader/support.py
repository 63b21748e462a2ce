"""Forms of the tests' own, and what one utterance changes in them."""

from functools import cache

from lineage.nodes import Form
from lineage.nodes.state import spell
from lineage.pipelines import Dialogue

WEDNESDAY = "2026-07-15T09:00+09:00"


def slot(kind, english, korean, **settings):
    return {"type": kind, "label": {"en": english, "ko": korean}, **settings}


def described(description):
    return {"type": "text", "description": description}


FORMS = {
    "inn": {
        "slots": {
            "guest": slot("text", "guest name", "예약자 이름"),
            "check_in": slot("date", "check-in", "체크인"),
            "check_out": slot("date", "check-out", "체크아웃"),
            "adults": slot("int", "adults", "성인", min=1, max=8),
            "children": slot("int", "children", "아이", min=0),
            "view": slot("choice", "view", "전망", choices={"sea": ["바다"], "garden": ["정원"]}),
            "breakfast": slot("bool", "breakfast", "조식"),
            "budget": slot("money", "budget", "예산", required=False),
        }
    },
    "campsite": {"slots": {"arrival": {"type": "date"}, "departure": {"type": "date"}}},
    "ferry": {"slots": {"departure": {"type": "date"}, "return": {"type": "date"}}},
    "clinic": {
        "slots": {
            "patient": slot("text", "patient's name", "환자 이름"),
            "symptoms": slot(
                "choice", "symptoms", "증상", many=True, choices={"fever": ["열"], "cough": ["기침"]}
            ),
            "phone": slot("phone", "phone", "전화번호"),
        }
    },
    "ticket": {
        "slots": {
            "product": slot("choice", "product", "제품", choices={"router": ["공유기"], "modem": ["모뎀"]}),
            "order": slot("text", "order number", "주문 번호"),
            "problem": slot("text", "problem", "문제"),
            "warranty": slot("bool", "warranty", "보증"),
            "email": slot("email", "email", "이메일"),
        }
    },
    "appointment": {"slots": {"day": {"type": "date"}}},
    "claim": {
        "slots": {
            "day": {"type": "date", "ask": {"en": "When did it happen?", "ko": "언제 그랬나요?"}},
            "inspection": {"type": "date", "max": "today"},
            "repair": {"type": "date", "ask": "When did you want us to come?"},
        }
    },
    "parking": {"slots": {"length": {"type": "duration"}}},
    "hire": {"slots": {"people": {"type": "int"}, "vehicle": {"choices": {"van": ["밴"], "truck": []}}}},
    "allowance": {"slots": {"amount": {"type": "money"}, "recipient": {"type": "text"}}},
    # Untyped, as an imported form is: the reader has only names and descriptions to go by.
    "pottery": {
        "slots": {
            "city": described("City where the studio is"),
            "studio_name": described("Name of the studio"),
            "instructor": described("Name of the instructor"),
            "class_date": described("Date of the class"),
            "class_time": described("Time of the class"),
            "number_of_wheels": described("Number of wheels to hold"),
        },
        "tasks": {
            "FindStudio": {"description": "Find a pottery studio", "required": ["city"]},
            "BookClass": {
                "description": "Book a class at a studio",
                "required": ["studio_name", "class_date", "class_time"],
                "optional": ["instructor", "number_of_wheels"],
            },
        },
    },
    "removals": {
        "slots": {"from_city": described("City to move from"), "to_city": described("City to move to")}
    },
}


@cache
def dialogue(form):
    return Dialogue(Form.from_dict({"name": form, **FORMS[form]}))


def chat(form):
    return dialogue(form).open(store=":memory:")


def say(talk, text, asked="", **options):
    return talk.say(text, at=WEDNESDAY, asked=asked.split(), **{"offered": {}, **options})


def changes(form, text, asked="", facts=None, task=None, **options):
    """Each slot that the words change, as "slot=value"; "-" for one that they empty."""
    with chat(form) as talk:
        before = talk.edit(facts or {}, task=task).facts
        after = say(talk, text, asked, **options).facts
    changed = [name for name in dialogue(form).form.slots if before.get(name) != after.get(name)]
    return "; ".join(f"{name}={spell(after.get(name, '-'))}" for name in changed)
