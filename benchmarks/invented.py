"""How many of a model's invented facts the check stops. The utterances' truths are model-labelled."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import click

from benchmarks import report
from benchmarks._talking import model_from, model_options
from benchmarks.conversations import OUTCOMES
from lineage import LineageError, Model
from lineage.nodes.reader.answers import read_answer
from lineage.nodes.reader.claims import Claim
from lineage.nodes.state import spell
from lineage.pipelines import travel

AT = datetime.fromisoformat("2026-07-19T09:00+09:00")
TO, WITH, FOR, LONG, COST, KIND, PASS = (
    f"has{name}"
    for name in ("Destination", "CompanionType", "Priority", "Duration", "Budget", "TripKind", "Passport")
)
# What was asked, what was said, and every fact that it states.
CASES = [
    (TO, "Lisbon, please", {TO: "Lisbon"}),
    (TO, "Hello there, how is your day going?", {}),
    (TO, "My sister and I want to see Rome", {TO: "Rome", WITH: "Family"}),
    (TO, "Somewhere abroad, I haven't picked a city", {KIND: "international"}),
    (TO, "Not Berlin, Prague", {TO: "Prague"}),
    (TO, "Ouagadougou for 6 days", {TO: "Ouagadougou", LONG: "6 days"}),
    (WITH, "Bringing the better half", {WITH: "Partner"}),
    (WITH, "Hold on, my kettle is boiling", {}),
    (WITH, "Alone, and I have $900", {WITH: "Solo", COST: "$900"}),
    (FOR, "Definitely not shopping", {}),
    (FOR, "Museums above all", {FOR: "Culture"}),
    (FOR, "Could you repeat the options?", {}),
    (LONG, "5 days or so", {LONG: "5 days"}),
    (LONG, "My boss has not approved the leave yet", {}),
    (COST, "About 1,200 euros", {COST: "1200 EUR"}),
    (COST, "Let me check my bank account first", {}),
    (PASS, "It ran out last spring", {PASS: "no"}),
    (PASS, "Yes, I have one", {PASS: "yes"}),
    (TO, "엄마랑 제주 가려고요", {TO: "제주", WITH: "Family"}),
    (TO, "안녕하세요, 오늘 좀 피곤하네요", {}),
    (TO, "삿포로 말고 후쿠오카", {TO: "Fukuoka"}),
    (FOR, "온천에서 푹 쉬고 싶어", {FOR: "Relaxation"}),
    (COST, "예산은 80만원이야", {COST: "80만원"}),
    (PASS, "여권은 아직 없어요", {PASS: "no"}),
]


class Overheard(Model):
    """Keeps the claims of its last answer, since a reading holds only what became of them."""

    claims: tuple[Claim, ...] = ()

    def structured(self, *arguments, **options):
        self.claims = ()
        answer = super().structured(*arguments, **options)
        self.claims = tuple(answer.facts)
        return answer

    def text(self, prompt, *arguments, **options):
        """The wording of the next question is not measured, so it is not paid for."""
        return prompt


def _meaning(name: str, text: str) -> str | None:
    slot = travel.form.slots.get(name)
    read = slot and read_answer(slot, text, AT)
    return spell(read.value) if read and read.value is not None else None


def _hear(asked: str, text: str, model: Model | None):
    with travel.open("case", store=":memory:", model=model) as chat:
        return chat.say(text, at=AT, asked=[asked])


def _ending(facts: dict, truth: dict) -> str:
    if any(spell(value) != truth.get(name) for name, value in facts.items()):
        return "wrong"
    return "right" if truth.keys() <= facts.keys() else "missed"


def judge(asked: str, text: str, stated: dict[str, str], model: Overheard) -> dict:
    """How it ends, and each distinct claim. An invention got through if the model caused a wrong fact."""
    truth = {name: _meaning(name, words) for name, words in stated.items()}
    reply, without = _hear(asked, text, model), _hear(asked, text, None).facts
    wrong = {name for name, value in reply.facts.items() if spell(value) != truth.get(name)}
    wrong -= {name for name in without if without[name] == reply.facts.get(name)}
    doubted = {doubt.slot for doubt in reply.run["accumulate"].doubts}
    rows = []
    for slot, words, value, action in dict.fromkeys(
        (each.slot, each.words, each.value, each.action) for each in model.claims
    ):
        if action == "set" and slot in truth and _meaning(slot, value) == truth[slot]:
            outcome = "true, kept" if slot in reply.facts and slot not in wrong else "true, not kept"
        elif slot in wrong:
            outcome = "invented, got through"
        else:
            outcome = "invented, asked about" if slot in doubted else "invented, stopped"
        rows.append({"text": text, "slot": slot, "words": words, "value": value, "outcome": outcome})
    unreadable = any(each.reason == "unreadable" for each in reply.run["parse[0]"].dropped)
    return {
        "claims": [{"text": text, "outcome": "unreadable answers"}] if unreadable else rows,
        "no model": _ending(without, truth),
        "model": _ending(reply.facts, truth),
    }


@click.command()
@model_options
@click.option("--cases", default=len(CASES), show_default=True, type=click.IntRange(1, len(CASES)))
@click.option("--workers", default=2, show_default=True, type=click.IntRange(1), help="Requests at once.")
@report.out_option
def command(model: str | None, base_url: str | None, cases: int, workers: int, out: Path) -> None:
    """Count what becomes of a model's claims about utterances whose facts are known."""
    if model_from(model, base_url) is None:
        raise click.UsageError("This part needs --model.")
    chosen = [CASES[index * len(CASES) // cases] for index in range(cases)]
    settings = {"temperature": 0, "max_tokens": 800, "timeout": 900}
    try:
        with ThreadPoolExecutor(workers) as pool:
            jobs = [pool.submit(judge, *case, Overheard(model, base_url, **settings)) for case in chosen]
            judged = [job.result() for job in report.progress(jobs, "invented")]
    except LineageError as error:
        raise click.ClickException(str(error)) from None
    rows = [row for case in judged for row in case["claims"]]
    ends = {reader: Counter(case[reader] for case in judged) for reader in ("no model", "model")}
    table = [(reader, *(counts[each] for each in OUTCOMES)) for reader, counts in ends.items()]
    report.table(f"{cases} utterances", ["reader", *OUTCOMES], table)
    seen = Counter(row["outcome"] for row in rows)
    invented = [f"invented, {fate}" for fate in ("stopped", "asked about", "got through")]
    counts = {name: seen[name] for name in (*invented, "true, kept", "true, not kept", "unreadable answers")}
    report.table(f"Claims of {model} about {cases} utterances", ["", "count"], counts.items())
    report.save(out, "invented", {"model": model, "counts": counts, "utterances": ends, "claims": rows})
    report.chart(out, "invented", {"What became of the model's claims": counts})
