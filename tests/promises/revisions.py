"""What lineage's own steps and types give on a fixed corpus, by the name under which they are hashed.

`python -m tests.promises.revisions` records that in `revisions.json`.
Each call is known by its arguments, so a change in one step is not blamed on the steps that it feeds.
"""

import inspect
import json
import sys
import tempfile
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lineage.codehash.shipped import REVISIONS
from lineage.nodes import ANY, Duration, Form, Money, NoPreference, Rejection, describe
from lineage.nodes.accumulate import accumulate
from lineage.nodes.completeness import completeness
from lineage.nodes.consent import consent
from lineage.nodes.entries import FactEdit, Utterance
from lineage.nodes.forms.form import worded_for
from lineage.nodes.parse import parse
from lineage.nodes.plan import execute_plan
from lineage.nodes.question import question
from lineage.nodes.requests import follow
from lineage.nodes.state import shown_digest
from lineage.pipelines import Dialogue, ScheduleTools, schedule, travel
from lineage.pipelines.builtin.schedule import assistant, reading, requests, wording
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.reply import own_offer
from lineage.rules import Rules
from lineage.testing import ScriptedModel

FILE = Path(__file__).with_name("revisions.json")
RECORD = "python -m tests.promises.revisions"
AT = datetime.fromisoformat("2026-07-19T09:00+09:00")

VISIT = {
    "name": "visit",
    "slots": {
        "day": "date",
        "hour": "time",
        "guests": "int",
        "phone": "phone",
        "email": "email",
        "pets": "bool",
    },
}
TRIPS = [
    ["친구랑 도쿄 가려고. 맛집이 제일 중요해.", "3박 4일이고 인당 100만원 정도.", "하루 더", "취소"],
    [
        "Paris or Rome",
        "the second",
        "hmm",
        "alone, for a week",
        {"hasPriority": ANY},
        "$2,000",
        "knock $100 off",
    ],
]
VISITS = [["next Friday at 3", "pm", "two guests, no pets", "010-1234-5678, kim@example.com", "a day later"]]
REQUESTS = ("4 guests", "yes?", "yes", "make it 5", "하나 더", "2", "네", "cancel the first one", "yes")
AGENDAS = [
    ["내일 오후 3시에 팀 회의 저장해줘", "아니 4시로", "내일 일정 보여줘"],
    ["Remind me to call mom", "tomorrow", "Move the dentist to Friday", "Delete all schedules", "yes"],
]
CLAIMS = [
    {"slot": "hasDestination", "words": "Paris", "value": "Paris"},
    {"slot": "hasBudget", "words": "$2,000", "value": "3000 USD"},
    {"slot": "hasPriority", "words": "hmm", "value": "Nature"},
    {"slot": "guests", "words": "two guests", "value": "2"},
    {"slot": "title", "words": "call mom", "value": "call mom"},
]
VALUES = [
    Money(amount=Decimal("1234.5"), currency="USD", per="person"),
    Money(amount=1_000_000, upper=1_500_000, currency="KRW"),
    Duration(length=timedelta(days=4), nights=3),
    Duration(length=timedelta(minutes=90)),
    *(ANY, True, 3, Decimal("2.50"), "Tokyo", ["a", "b"], date(2026, 7, 20), time(15, 30)),
]
REACH = """
.decl edge(a: symbol, b: symbol)
.decl reach(a: symbol, b: symbol)
reach(A, B) :- edge(A, B).
reach(A, C) :- reach(A, B), edge(B, C).
"""


class Booking(BaseModel):
    day: date
    limit: Money
    note: str = ""


def digest(value):
    def spelt(part):
        if isinstance(part, BaseModel):
            return [type(part).__name__, dict(part)]
        if isinstance(part, Form | Rules):
            return part.fingerprint()
        if isinstance(part, ScriptedModel | Database):
            return type(part).__name__
        return sorted(part) if isinstance(part, set | frozenset) else str(part)

    return sha256(json.dumps(value, default=spelt).encode()).hexdigest()[:10]


class Outputs:
    def __init__(self):
        self.by_name = defaultdict(dict)

    def note(self, name, given, result):
        self.by_name[name][digest(given)] = digest(result)

    def call(self, step, **available):
        """What a step asks its model counts as part of its output."""
        given = {name: available[name] for name in inspect.signature(step).parameters if name in available}
        result, model = step(**given), given.get("model")
        self.note(step.__name__, given, [result, [each.messages for each in model.calls] if model else []])
        return result


def converse(out, form, lines, read, fold, judge, ask, db=None):
    """Yields the state and the verdict after each line. A dict is an edit."""
    state, asked = None, ()
    for position, line in enumerate(lines):
        seen, heard = db and db.revision(), None
        if isinstance(line, dict):
            entry = FactEdit(facts=line)
        else:
            context = state and {
                "during": state.task,
                "offered": own_offer(state),
                "shown": shown_digest(state.doubts),
            }
            entry = Utterance(text=line, at=AT, asked=asked, seen=seen, **context or {})
            heard = out.call(read, turn=entry, form=form)
            out.call(read, turn=entry, form=form, model=ScriptedModel(lambda _: {"facts": CLAIMS}))
        state = out.call(fold, state=state, entry=entry, reading=heard, position=position, form=form, db=db)
        status = out.call(judge, **dict(state), form=form, lookup_slots={})
        asked = ()
        if status.incomplete:
            reads = dict(state) | {"missing": status.missing, "violations": status.violations, "form": form}
            asked = out.call(ask, **reads).asked
            out.call(ask, **reads, model=ScriptedModel(lambda _: "Which destination, please?"))
        yield state, status


def record_dialogues(out):
    for form, corpus in ((travel.form, TRIPS), (Form.from_dict(VISIT), VISITS)):
        for lines in corpus:
            for state, status in converse(out, form, lines, parse, accumulate, completeness, question):
                results = {"facts": status.facts, "skipped": None}
                out.note("execute_plan", results, execute_plan(**results))
                out.call(worded_for, form=form, task=state.task)


def record_requests(out):
    """The steps' real arguments, since a turn records where its request stood."""
    form = Form.from_dict({"name": "table", "confirm": True, "slots": {"guests": {"type": "int"}}})
    state = None
    with Dialogue(form).open(store=":memory:") as chat:
        for position, line in enumerate(REQUESTS):
            run = chat.say(line, at=AT).run
            heard = out.call(parse, turn=chat.turns[-1], form=form)
            state = out.call(
                follow, state=state, entry=chat.turns[-1], reading=heard, position=position, form=form
            )
            plan = {} if "execute_plan" in run else None
            out.call(consent, **dict(state), form=form, given=state.values, plan=plan)


def record_schedule(out, path):
    tools, db = ScheduleTools(path), Database(path)
    item = {"kind": "personal_schedule", "title": "dentist", "date": "2026-07-20", "start_time": "10:00"}
    saved = tools.call("save_schedule", item, idempotency_key="first")
    assert "error" not in saved, saved
    out.note("ScheduleTools", item, [saved, tools.call("list_schedules")])
    steps = reading.read, requests.gather, requests.status_of, wording.ask
    for lines in AGENDAS:
        for state, status in converse(out, schedule.form, lines, *steps, db):
            out.call(assistant.requests, **dict(state), parse=None)
            if status.complete:
                out.call(assistant.listing if state.lists else assistant.request, **dict(state), db=db)


def record_values(out):
    for value in VALUES:
        for language in ("en", "ko"):
            out.call(describe, value=value, language=language)
    for cls, given in [
        (Money, {"amount": "12.50", "currency": "USD"}),
        (Money, {"amount": 5, "upper": 4}),
        (Money, {"amount": 5, "currency": "usd"}),
        (Duration, {"length": 3600}),
        (Duration, {"length": -1}),
        (NoPreference, {}),
        (Rejection, {"slot": "day", "reason": "Closed."}),
    ]:
        try:
            out.note(cls.__name__, given, cls(**given))
        except ValidationError:
            out.note(cls.__name__, given, "refused")
    out.note("Form", VISIT, Form.from_dict(VISIT))
    out.note("Form", "Booking", Form.from_model(Booking))
    edges = {"edge": [("a", "b"), ("b", "c")]}
    out.note("Rules", [REACH, edges], Rules(REACH).evaluate(edges))


def present():
    out = Outputs()
    record_dialogues(out)
    record_requests(out)
    record_values(out)
    with tempfile.TemporaryDirectory() as folder:
        record_schedule(out, Path(folder, "schedule.sqlite"))
    return {name: {"revision": REVISIONS.get(name, 0), "calls": calls} for name, calls in out.by_name.items()}


def recorded():
    return json.loads(FILE.read_text(encoding="utf-8"))


def unrevised(before, now):
    """What to do about the names that give another result for the same call, at no higher revision."""
    return [
        f"`{name}` gives other results. If that is meant, set REVISIONS[{name!r}] = {old['revision'] + 1} in "
        f"lineage/codehash/shipped.py, so that stored results are made again. Then run `{RECORD}`."
        for name, old in before.items()
        if (new := now.get(name))
        and new["revision"] <= old["revision"]
        and any(new["calls"].get(call, result) != result for call, result in old["calls"].items())
    ]


if __name__ == "__main__":
    now = present()
    if advice := unrevised(recorded(), now):
        sys.exit("\n".join(advice))
    FILE.write_text(json.dumps(now, indent=1, sort_keys=True) + "\n", encoding="utf-8")
