"""Forms of several kinds, and a way to state a conversation and its facts in one line."""

from functools import cache

from lineage.nodes import Form
from lineage.nodes.state import spell
from lineage.pipelines import Dialogue, travel

SUNDAY = "2026-07-19T09:00+09:00"


def slot(kind, english, korean, **settings):
    return {"type": kind, "label": {"en": english, "ko": korean}, **settings}


FORMS = {
    "clinic": {
        "slots": {
            "patient": slot("text", "patient's name", "환자 이름"),
            "visit": {
                "choices": {"first": ["first visit", "new patient", "초진"], "return": ["follow-up", "재진"]}
            },
            "day": {"type": "date", "ask": "Which day suits you?"},
            "insurer": {"type": "text", "required": {"visit": "first"}},
            "symptoms": {"choices": ["fever", "cough", "rash"], "many": True, "required": False},
        }
    },
    "hotel": {
        "slots": {
            "check_in": slot("date", "check-in", "체크인"),
            "check_out": slot("date", "check-out", "체크아웃"),
            "adults": slot("int", "adults", "성인", min=1, max=8),
            "children": slot("int", "children", "아이", min=0),
            "breakfast": slot("bool", "breakfast", "조식"),
            "arrival": slot("time", "arrival time", "도착 시간", required=False),
        }
    },
    "pizza": {
        "slots": {
            "size": slot("choice", "size", "크기", choices={"small": ["스몰"], "large": ["big", "라지"]}),
            "toppings": slot(
                "choice",
                "toppings",
                "토핑",
                many=True,
                choices={"ham": ["햄"], "olive": ["올리브"], "onion": ["양파"], "seafood": ["해산물"]},
            ),
            "count": slot("int", "pizzas", "수량", min=1),
            "when": slot("time", "delivery time", "배달 시간"),
        }
    },
    "ticket": {
        "slots": {
            "code": slot("text", "order code", "주문 번호"),
            "phone": slot("phone", "phone", "전화번호"),
            "email": slot("email", "email", "이메일"),
            "problem": slot("text", "problem", "문제"),
        }
    },
    "bank": {
        "slots": {
            "account": slot(
                "choice", "account", "계좌", choices={"checking": ["입출금"], "savings": ["저축"]}
            ),
            "amount": slot("money", "amount", "금액"),
            "recipient": slot("text", "recipient", "받는 사람"),
        },
        "tasks": {
            "balance": {"phrases": ["balance", "잔액"], "required": ["account"]},
            "transfer": {"phrases": ["send", "송금", "보내"], "required": ["account", "amount", "recipient"]},
        },
    },
}


@cache
def dialogue(name):
    return travel if name == "travel" else Dialogue(Form.from_dict({"name": name, **FORMS[name]}))


def talk(name, script, **options):
    """The last reply to turns separated by " | ". A turn may begin with what was asked: "day? tomorrow"."""
    with dialogue(name).open("a", store=":memory:", **options) as chat:
        for turn in script.split(" | "):
            asked, _, text = turn.partition("? ")
            if set(asked.split("+")) <= set(dialogue(name).form.slots):
                reply = chat.say(text, at=SUNDAY, asked=asked.split("+"))
            else:
                reply = chat.say(turn, at=SUNDAY)
        return reply


def facts(reply):
    return "; ".join(f"{name}={spell(value)}" for name, value in reply.facts.items())
