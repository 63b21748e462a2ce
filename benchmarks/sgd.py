"""Schema-Guided Dialogue: the gold state, a simulated user and the real utterances, through `Dialogue`."""

import datetime
import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks import report
from lineage import Model
from lineage.errors import LineageError
from lineage.nodes import ANY, Form
from lineage.pipelines import Dialogue
from lineage.testing import ScriptedModel

AT = "2019-03-01T00:00Z"
TRIES = 2
# Each measure's target, and the counts that it is the ratio of.
MEASURES = {
    "gold state: requested slots that are missing": (100, "requests missing", "requests"),
    "gold state: complete at a service call": (100, "calls complete", "calls"),
    "simulated user: forms exactly right": (98, "forms right", "forms"),
    "real utterances: filled slots right": (97, "slots right", "slots filled"),
    "real utterances: gold slots found": (85, "slots right", "gold slots"),
    "real utterances: joint goal accuracy": (76, "turns right", "turns"),
    "real utterances: right task": (85, "tasks right", "tasks"),
}


@dataclass(frozen=True)
class Turn:
    """A user's turn, with the system's frames before and after it."""

    text: str
    intent: str
    gold: dict[str, list[str]]
    before: dict
    after: dict
    index: int


class Script:
    """One recorded dialogue with one service."""

    def __init__(self, record: dict) -> None:
        (self.service,) = record["services"]
        self.id = record.get("dialogue_id")
        frames = [{}, *(turn["frames"][0] for turn in record["turns"]), {}]
        self.turns = [
            Turn(turn["utterance"], state["active_intent"], state["slot_values"], frames[n], frames[n + 2], n)
            for n, turn in enumerate(record["turns"])
            if (state := frames[n + 1].get("state"))
        ]
        self._canonical = defaultdict(set)
        for action in acts(*frames):
            for spelling, value in zip(action["values"], action["canonical_values"], strict=False):
                self._canonical[action["slot"], spelling].add(value)

    def right(self, facts: Mapping[str, object], gold: Mapping[str, list[str]]) -> set[str]:
        """The slots whose value is a gold spelling or its canonical value, ignoring case."""
        return {
            slot
            for slot, value in facts.items()
            for spelling in gold.get(slot, ())
            if spell(value).casefold() in map(str.casefold, (spelling, *self._canonical[slot, spelling]))
        }


def spell(value: object) -> str:
    if isinstance(value, datetime.time):
        return f"{value:%H:%M}"
    return "dontcare" if value is ANY else str(value)


def acts(*frames: dict, only: tuple[str, ...] = ()) -> Iterator[dict]:
    every = (action for frame in frames for action in frame.get("actions", ()))
    return (action for action in every if not only or action["act"] in only)


def context(frame: dict) -> dict:
    """`asked` and `offered`, from the system's last turn."""
    return {
        "asked": [action["slot"] for action in acts(frame, only=("REQUEST",))],
        "offered": {a["slot"]: a["values"][0] for a in acts(frame, only=("OFFER", "CONFIRM")) if a["values"]},
    }


def gold_state(dialogue: Dialogue, script: Script) -> Counter:
    counts = Counter()
    with dialogue.open(store=":memory:") as talk:
        for turn in script.turns:
            requested, called = context(turn.after)["asked"], turn.after.get("service_call")
            if not requested and not called:
                continue
            facts = {slot: ANY if said[0] == "dontcare" else said[0] for slot, said in turn.gold.items()}
            task = called["method"] if called else turn.intent
            reply = talk.edit(dict.fromkeys(dialogue.form.slots) | facts, task=task)
            counts["requests"] += len(requested)
            counts["requests missing"] += sum(slot in reply.missing for slot in requested)
            counts["calls"] += bool(called)
            counts["calls complete"] += bool(called) and reply.complete
    return counts


def simulated_user(dialogue: Dialogue, script: Script, model: Model | None) -> Counter:
    """One form for each intent called, with the gold state of its first call."""
    counts, goals = Counter(), {}
    for turn in script.turns:
        if call := turn.after.get("service_call"):
            goals.setdefault(call["method"], turn.gold)
    for task, gold in goals.items():
        tries = Counter()
        with dialogue.open(store=":memory:", model=model) as talk:
            reply = talk.edit({}, task=task)
            while reply.missing and tries[slot := reply.missing[0]] < TRIES and slot in gold:
                tries[slot] += 1
                reply = talk.say(gold[slot][0], at=AT, task=task)
        wanted = set(dialogue.form.tasks[task].required)
        counts["forms"] += 1
        counts["forms right"] += script.right(reply.facts, gold) == set(reply.facts) == wanted
    return counts


def real_utterances(
    dialogue: Dialogue, script: Script, model: Model | None, readings: Mapping[int, dict] | None = None
) -> Counter:
    counts = Counter()
    if readings is not None:
        # A request for wording gets the reading too, which is no question, so the template stands.
        model = ScriptedModel(lambda prompt: readings[turn.index])
    with dialogue.open(store=":memory:", model=model) as talk:
        for turn in script.turns:
            reply = talk.say(turn.text, at=AT, **context(turn.before))
            counts.update(score(script, turn, reply.facts, reply.task))
    return counts


def score(script: Script, turn: Turn, facts: Mapping[str, object], task: str | None) -> dict[str, int]:
    right = script.right(facts, turn.gold)
    return {
        "slots right": len(right),
        "slots filled": len(facts),
        "gold slots": len(turn.gold),
        "turns right": right == set(facts) == set(turn.gold),
        "turns": 1,
        "tasks right": task == turn.intent,
        "tasks": turn.intent != "NONE",
    }


def percentages(counts: Counter) -> dict[str, float | None]:
    return {
        name: round(100 * counts[part] / counts[whole], 1) if counts[whole] else None
        for name, (_, part, whole) in MEASURES.items()
    }


def read_scripts(data: Path) -> list[Script]:
    path = data / "dialogues.json"
    try:
        records = json.loads(path.read_text("utf-8-sig"))
        return [Script(record) for record in records if len(record["services"]) == 1]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise click.ClickException(f"{path} cannot be read as SGD dialogues: {error!r}") from None


def read_readings(path: Path, scripts: list[Script]) -> dict[str, dict[int, dict]]:
    """By dialogue and turn, for the dialogues that have a reading of every user's turn."""
    readings = defaultdict(dict)
    try:
        for row in map(json.loads, filter(str.strip, path.read_text("utf-8-sig").split("\n"))):
            readings[row["dialogue"]][row["turn"]] = row["reading"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise click.ClickException(f"{path} cannot be read as readings: {error!r}") from None
    whole = [each.id for each in scripts if all(turn.index in readings[each.id] for turn in each.turns)]
    if not whole:
        raise click.ClickException(f"{path} has readings for none of these dialogues.")
    return {name: readings[name] for name in whole}


def measure(
    data: Path, scripts: list[Script], model: Model | None = None, readings: dict | None = None
) -> dict:
    services = dict.fromkeys(script.service for script in scripts)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the forms' notes
        dialogues = {name: Dialogue(Form.load(data / "schema.json", name)) for name in services}
    counts = {name: Counter() for name in services}
    for script in report.progress(scripts, "dialogues"):
        dialogue = dialogues[script.service]
        if readings:
            counts[script.service] += real_utterances(dialogue, script, None, readings[script.id])
            continue
        counts[script.service] += gold_state(dialogue, script)
        counts[script.service] += simulated_user(dialogue, script, model)
        counts[script.service] += real_utterances(dialogue, script, model)
    total = sum(counts.values(), Counter())
    return {
        "dialogues": len(scripts),
        "scores": percentages(total),
        "counts": dict(total),
        "services": {name: percentages(each) for name, each in counts.items()},
    }


@click.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with schema.json and dialogues.json, or the one that has it as sgd/.",
)
@click.option("--service", "services", multiple=True, help="Only this service. May be repeated.")
@click.option("--limit", type=click.IntRange(1), help="Only this many dialogues, evenly spread.")
@click.option("--model", help="Read with this model instead of the built-in reader.")
@click.option("--base-url", help="The model's server.")
@click.option(
    "--readings",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Answer for a model with recorded readings: by default, readings.jsonl beside the dialogues.",
)
@report.out_option
def command(
    data: Path,
    services: tuple[str, ...],
    limit: int | None,
    model: str | None,
    base_url: str | None,
    readings: str | None,
    out: Path,
) -> None:
    """Fill the forms of Schema-Guided Dialogue services. The setting is not that of published scores."""
    data = data / "sgd" if (data / "sgd").is_dir() else data
    scripts = [script for script in read_scripts(data) if not services or script.service in services]
    if not scripts:
        raise click.ClickException(f"{data} has no dialogue with {' or '.join(services) or 'one service'}.")
    if readings is not None and model:
        raise click.UsageError("Give --readings or --model, not both.")
    recorded = None if readings is None else read_readings(Path(readings or data / "readings.jsonl"), scripts)
    scripts = [script for script in scripts if not recorded or script.id in recorded]
    if limit and limit < len(scripts):
        scripts = [scripts[n * len(scripts) // limit] for n in range(limit)]
    try:
        result = measure(data, scripts, Model(model, base_url=base_url) if model else None, recorded)
    except LineageError as error:
        raise click.ClickException(str(error)) from None
    counts = Counter(result["counts"])
    rows = [
        (name, result["scores"][name], target, f"{counts[part]} of {counts[whole]}")
        for name, (target, part, whole) in MEASURES.items()
        if counts[whole] or not recorded
    ]
    model = "recorded readings" if recorded else model
    title = f"SGD, {len(scripts)} dialogues, {model or 'built-in reader'}"
    report.table(title, ["", "%", "target", "count"], rows)
    report.save(out, "sgd", {"model": model, **result})
    report.chart(out, "sgd", {f"{title} (%)": result["scores"]})
