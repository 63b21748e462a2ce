"""Numbers, money, durations, dates and times, each given as the answer to a one-slot form."""

import json
from collections import Counter, defaultdict
from datetime import date, time
from decimal import Decimal
from functools import cache
from pathlib import Path

import click

from benchmarks import report
from benchmarks._talking import model_from, model_options, percent
from lineage import LineageError, Model
from lineage.nodes import Form
from lineage.pipelines import Dialogue

TYPES = {"number": "number", "currency": "money", "duration": "duration", "date": "date", "time": "time"}
OUTCOMES = ("right", "right after a yes", "wrong", "asked again")
UNDATED = "2019-03-01T00:00"


@cache
def _dialogue(kind: str) -> Dialogue:
    return Dialogue(Form.from_dict({"name": "one", "slots": {"answer": TYPES[kind]}}))


def is_right(kind: str, value: object, expected) -> bool:
    if kind == "currency":
        # The data leaves cents on their own in cents; `Money` is always in whole units.
        amount = Decimal(str(expected["amount"])) / (100 if expected["unit"] == "Cent" else 1)
        same_amount = getattr(value, "amount", None) == amount and value.upper is None
        return same_amount and expected["iso"] in (None, value.currency)
    if kind == "duration":
        return hasattr(value, "length") and value.length.total_seconds() == expected
    parse = {
        "number": lambda text: Decimal(str(text)),
        "date": date.fromisoformat,
        "time": time.fromisoformat,
    }
    return value == parse[kind](expected)


def judge(case: dict, model: Model | None) -> dict:
    with _dialogue(case["kind"]).open("case", store=":memory:", model=model, timezone="UTC") as chat:
        at = case["reference_time"] or UNDATED
        reply = chat.say(case["text"], at=at)
        doubted = "answer" not in reply.facts and len(reply.offered.get("answer", ())) == 1
        value = (chat.say("yes", at=at) if doubted else reply).facts.get("answer")
    if value is not None and is_right(case["kind"], value, case["expected"]):
        outcome = "right after a yes" if doubted else "right"
    else:
        # The user would have said no to a wrong offer.
        outcome = "asked again" if value is None or doubted else "wrong"
    return {**case, "got": repr(value), "outcome": outcome}


def read_cases(data: Path) -> list[dict]:
    cases = []
    data = data / "values" if (data / "values").is_dir() else data
    for file in sorted(data.glob("*.jsonl")) if data.is_dir() else [data]:
        for number, line in enumerate(file.read_text("utf-8-sig").split("\n"), 1):
            if not line.strip():
                continue
            try:
                case = json.loads(line)
                needed = {key: case[key] for key in ("lang", "kind", "text", "expected")}
                TYPES[case["kind"]]
            except (ValueError, KeyError, TypeError) as error:
                raise click.UsageError(f"{file}:{number}: this is not a case ({error!r}).") from None
            cases.append({**needed, "reference_time": case.get("reference_time"), "file": file.name})
    if not cases:
        raise click.UsageError(f"There are no cases in {data}; give a .jsonl file, or a folder of them.")
    return cases


@click.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="A .jsonl file, a folder of them, or the folder that has it as values/.",
)
@model_options
@report.out_option
def command(data: Path, model: str | None, base_url: str | None, out: Path) -> None:
    """Say each case of a Recognizers-Text sample in answer to a form with one slot of its type."""
    reader = model_from(model, base_url)
    try:
        judged = [judge(case, reader) for case in report.progress(read_cases(data), "values")]
    except LineageError as error:
        raise click.ClickException(str(error)) from None
    groups: dict[str, Counter] = defaultdict(Counter)
    for key in ("{lang} {kind}", "{file}", "all"):
        for case in judged:
            groups[key.format(**case)][case["outcome"]] += 1
    rows = [
        [name, counts.total(), *(percent(counts[each], counts.total()) for each in OUTCOMES)]
        for name, counts in groups.items()
    ]
    report.table(f"Values, read by {model or 'the built-in reader'}", ["", "cases", *OUTCOMES], rows)
    misses = [case for case in judged if case["outcome"] != "right"]
    report.save(out, "values", {"model": model, "counts": groups, "misses": misses})
    shares = {name: 100 * counts["right"] / counts.total() for name, counts in groups.items()}
    report.chart(out, "values", {"Read right (%)": shares})
