"""Short conversations whose facts are known: how many end right, with a fact missed, or with a wrong one."""

import json
import random
import re
from collections import Counter
from decimal import Decimal, InvalidOperation
from pathlib import Path

import click

from benchmarks import report
from benchmarks._talking import model_from, model_options, percent
from lineage import LineageError, Model
from lineage.nodes import Form
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel

OUTCOMES = ("right", "missed", "wrong")
NO_MODEL, IDEAL = "no model", "ideal readings"
_CASE = {"id", "form", "language", "grade", "at", "turns", "facts"}


def same(held: object, wanted: object) -> bool:
    """Whether a value of a reply's JSON is the wanted one, which gives only the keys that matter."""
    if isinstance(wanted, dict):
        return isinstance(held, dict) and all(same(held.get(key), each) for key, each in wanted.items())
    if isinstance(wanted, list):
        alike = isinstance(held, list) and len(held) == len(wanted)
        return alike and all(any(same(item, each) for item in held) for each in wanted)
    if isinstance(wanted, str):
        return isinstance(held, str) and _bare(held) == _bare(wanted)
    if wanted is None or isinstance(wanted, bool):
        return held is wanted
    try:
        return Decimal(str(held)) == Decimal(str(wanted))
    except InvalidOperation:
        return False


def _bare(text: str) -> str:
    return re.sub(r"^\W+|\W+$", "", text.casefold())


def outcome(facts: dict, expected: dict[str, list]) -> str:
    for name, held in facts.items():
        if not any(same(held, wanted) for wanted in expected.get(name, ())):
            return "wrong"
    return "right" if all(name in facts or None in each for name, each in expected.items()) else "missed"


def play(dialogue: Dialogue, case: dict, reader: str, model: Model | None) -> dict:
    turn: dict = {}
    if reader == IDEAL:
        # A request for wording gets the reading too, which is no question, so the template stands.
        model = ScriptedModel(lambda prompt: turn["reading"])
    with dialogue.open(store=":memory:", model=None if reader == NO_MODEL else model) as chat:
        for turn in case["turns"]:
            chat.say(turn["say"], at=case["at"], asked=turn["asked"])
        reply = json.loads(chat.reply.model_dump_json(include={"facts", "text"}))
    about = {key: case[key] for key in ("id", "grade", "language")}
    return {**about, "outcome": outcome(reply["facts"], case["facts"]), **reply}


def read_cases(path: Path) -> list[dict]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, ValueError) as error:
        raise click.ClickException(f"{path} cannot be read: {error}") from None
    cases = []
    for number, line in enumerate(lines, 1):
        try:
            cases += [json.loads(line)] if line.strip() else []
            if line.strip() and (lacking := _CASE - set(cases[-1])):
                raise ValueError(f"it has no {', '.join(sorted(lacking))}")
        except (ValueError, TypeError) as error:
            raise click.ClickException(f"{path}, line {number}, is not a case: {error}") from None
    return cases


def tally(rows: list[dict]) -> dict[str, dict[str, int]]:
    groups = {"all": Counter(row["outcome"] for row in rows)}
    for key in ("grade", "language"):
        for row in rows:
            groups.setdefault(row[key], Counter())[row["outcome"]] += 1
    return {group: {each: counts[each] for each in OUTCOMES} for group, counts in groups.items()}


@click.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with cases.jsonl and forms/, or the one that has it as conversations/.",
)
@model_options
@click.option("--language", "languages", multiple=True, help="Only this language. May be repeated.")
@click.option("--sample", type=click.IntRange(1), help="Only this many cases, drawn at random.")
@click.option("--seed", default=0, show_default=True, help="Of the sample.")
@report.out_option
def command(
    data: Path,
    model: str | None,
    base_url: str | None,
    languages: tuple[str, ...],
    sample: int | None,
    seed: int,
    out: Path,
) -> None:
    """Play labelled conversations with no model, and with their ideal readings or a real model."""
    data = data / "conversations" if (data / "conversations").is_dir() else data
    real = model_from(model, base_url, max_tokens=800, timeout=900)
    cases = [
        case for case in read_cases(data / "cases.jsonl") if case["language"] in languages or not languages
    ]
    if not cases:
        raise click.ClickException(f"{data} has no case in {' or '.join(languages) or 'any language'}.")
    if sample and sample < len(cases):
        cases = [cases[n] for n in sorted(random.Random(seed).sample(range(len(cases)), sample))]
    cases.sort(key=lambda case: case["form"])  # a local server then reads each form's prompt only once
    labelled = all("reading" in turn for case in cases for turn in case["turns"])
    readers = [NO_MODEL, *([model] if model else [IDEAL] if labelled else [])]
    try:
        forms = {
            name: Dialogue(Form.load(data / "forms" / name)) for name in {case["form"] for case in cases}
        }
        played = {
            reader: [play(forms[case["form"]], case, reader, real) for case in report.progress(cases, reader)]
            for reader in readers
        }
    except LineageError as error:
        raise click.ClickException(str(error)) from None
    counts = {reader: tally(rows) for reader, rows in played.items()}
    rows = [
        (reader, group, total, *(f"{percent(count, total)} ({count})" for count in each.values()))
        for reader, groups in counts.items()
        for group, each in groups.items()
        if (total := sum(each.values()))
    ]
    report.table(f"{len(cases)} conversations", ["reader", "", "cases", *OUTCOMES], rows)
    report.save(out, "conversations", {"model": model, "seed": seed, "counts": counts, "cases": played})
    report.chart(out, "conversations", {reader: groups["all"] for reader, groups in counts.items()})
