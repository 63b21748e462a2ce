"""Korean dialogue state tracking on KLUE's Wizard of Seoul, with a form made from its ontology."""

import json
import re
from collections import Counter
from pathlib import Path

import click

from benchmarks import report
from benchmarks._talking import model_from, model_options, percent
from lineage import LineageError, Model
from lineage.nodes import ANY, Form
from lineage.nodes.state import spell
from lineage.pipelines import Dialogue

AT = "2021-03-01T00:00+09:00"


def form_from(ontology: dict[str, list[str]]) -> Form:
    """A task for each domain. Types come from the listed values; no synonym is added."""
    slots, tasks = {}, {}
    for name, listed in ontology.items():
        domain, label = name.split("-", 1)
        values = [each for each in dict.fromkeys(listed) if each not in ("none", "dontcare")]
        slots[name] = {"label": {"ko": label}, **_typed(values)}
        tasks.setdefault(domain, {"phrases": [domain], "optional": []})["optional"].append(name)
    return Form.from_dict({"name": "wos", "slots": slots, "tasks": tasks})


def _typed(values: list[str]) -> dict:
    if set(values) <= {"yes", "no"}:
        return {"type": "bool"}
    if all(each.isdecimal() for each in values):
        return {"type": "int"}
    if all(re.fullmatch(r"\d+:\d\d", each) for each in values):
        return {"type": "time"}
    return {"type": "choice", "choices": list({each.casefold(): each for each in values}.values())}


def _spelt(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "dontcare" if value is ANY else spell(value)


def measure(form: Form, dialogues: list[dict], model: Model | None) -> Counter:
    """Only the user's turns are read: the data does not mark what the system asked or offered."""
    counts: Counter = Counter()
    desk = Dialogue(form)
    for dialogue in report.progress(dialogues, "wos"):
        with desk.open("case", store=":memory:", model=model) as chat:
            for turn in (each for each in dialogue["dialogue"] if each["role"] == "user"):
                facts = chat.say(turn["text"], at=AT, asked=[], offered={}).facts
                filled, gold = (
                    {f"{name}-{_spelt(value)}" for name, value in facts.items()},
                    set(turn["state"]),
                )
                counts.update(
                    turns=1,
                    joint=int(filled == gold),
                    filled=len(filled),
                    gold=len(gold),
                    right=len(filled & gold),
                )
    return counts


@click.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with ontology.json and dialogues.json, or the one that has it as wos/.",
)
@model_options
@report.out_option
def command(data: Path, model: str | None, base_url: str | None, out: Path) -> None:
    """Say the user's turns of Wizard of Seoul dialogues, and compare the facts with their states."""
    data = data / "wos" if (data / "wos").is_dir() else data
    try:
        ontology, dialogues = (
            json.loads((data / name).read_text("utf-8-sig")) for name in ("ontology.json", "dialogues.json")
        )
    except (OSError, ValueError) as error:
        raise click.UsageError(f"{data} needs a readable ontology.json and dialogues.json: {error}") from None
    try:
        counts = measure(form_from(ontology), dialogues, model_from(model, base_url))
    except LineageError as error:
        raise click.ClickException(str(error)) from None
    scores = {
        "filled slots right": (counts["right"], counts["filled"]),
        "gold slots found": (counts["right"], counts["gold"]),
        "joint goal accuracy": (counts["joint"], counts["turns"]),
    }
    rows = [[name, percent(*pair), "{} of {}".format(*pair)] for name, pair in scores.items()]
    report.table(f"Wizard of Seoul, read by {model or 'the built-in reader'}", ["", "share", "count"], rows)
    report.save(out, "wos", {"model": model, **counts})
    shares = {name: 100 * part / whole if whole else None for name, (part, whole) in scores.items()}
    report.chart(out, "wos", {"Wizard of Seoul (%)": shares})
