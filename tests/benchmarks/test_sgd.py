"""The benchmark on an invented dialogue: all is right until one thing is spoilt, and then its score falls."""

import json

import pytest
from click.testing import CliRunner

from benchmarks import sgd
from tests.nodes.forms.formats.sgd_sample import kennels


def act(name, slot, *values, canonical=None):
    return {"act": name, "slot": slot, "values": list(values), "canonical_values": canonical or list(values)}


def user(text, intent, *actions, **gold):
    state = {"active_intent": intent, "slot_values": {slot: [value] for slot, value in gold.items()}}
    return {"speaker": "USER", "utterance": text, "frames": [{"actions": list(actions), "state": state}]}


def system(*actions, call=None):
    frame = {"actions": list(actions), **({"service_call": {"method": call}} if call else {})}
    return {"speaker": "SYSTEM", "utterance": "", "frames": [frame]}


def recorded():
    chosen = {"city": "Eastwick", "kennel_name": "Happy Paws"}
    day = act("INFORM", "start_date", "March 5th", canonical=["2019-03-05"])
    return [
        user("Find me a kennel", "FindKennel"),
        system(act("REQUEST", "city")),
        user("In Eastwick", "FindKennel", city="Eastwick"),
        system(act("OFFER", "kennel_name", "Happy Paws"), act("OFFER", "fee", "$30"), call="FindKennel"),
        user("Great, book it", "BookKennel", **chosen),
        system(act("REQUEST", "start_date")),
        user("March 5th", "BookKennel", day, **chosen, start_date="March 5th"),
        system(call="BookKennel"),
        user("Thanks", "NONE", **chosen, start_date="March 5th"),
        system(),
    ]


def write(folder, turns):
    (folder / "schema.json").write_text(json.dumps([kennels()]))
    (folder / "dialogues.json").write_text(json.dumps([{"services": ["Kennels_1"], "turns": turns}]))


def imperfect(folder, turns):
    write(folder, turns)
    scores = sgd.measure(folder, sgd.read_scripts(folder))["scores"]
    return {name.split(": ")[1]: score for name, score in scores.items() if score != 100}


@pytest.mark.slow
def test_the_command_counts_and_saves(tmp_path):
    write(tmp_path, recorded())
    outcome = CliRunner().invoke(sgd.command, ["--data", str(tmp_path), "--out", str(tmp_path)])
    assert outcome.exit_code == 0, outcome.output
    results = json.loads((tmp_path / "sgd.json").read_text())["results"]
    assert set(results["scores"].values()) == {100}
    wholes = {whole: results["counts"][whole] for _, _, whole in sgd.MEASURES.values()}
    assert wholes == {
        "requests": 2, "calls": 2, "forms": 2, "slots filled": 9, "gold slots": 9, "turns": 5, "tasks": 4,
    }  # fmt: skip


GOLD = {"city": "Eastwick", "kennel_name": "Happy Paws", "start_date": "March 5th"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "turn", "expected"),
    [
        (
            5,
            system(act("REQUEST", "start_date"), act("REQUEST", "pen")),
            {"requested slots that are missing": 66.7},
        ),
        (
            1,
            system(act("REQUEST", "city"), call="FindKennel"),
            {"complete at a service call": 66.7, "forms exactly right": 50},
        ),
        (8, user("A roomy pen", "NONE", **GOLD), {"filled slots right": 90, "joint goal accuracy": 80}),
        (8, user("Thanks", "NONE", **GOLD, pen="Snug"), {"gold slots found": 90, "joint goal accuracy": 80}),
        (8, user("Thanks", "FindKennel", **GOLD), {"right task": 80}),
    ],
)
def test_each_score_can_fall(tmp_path, index, turn, expected):
    turns = recorded()
    turns[index] = turn
    assert imperfect(tmp_path, turns) == expected


@pytest.mark.parametrize(
    ("text", "message"), [("{", "cannot be read as SGD dialogues"), ("[]", "has no dialogue")]
)
def test_bad_data_gets_a_message(tmp_path, text, message):
    (tmp_path / "dialogues.json").write_text(text)
    outcome = CliRunner().invoke(sgd.command, ["--data", str(tmp_path)])
    assert outcome.exit_code == 1
    assert message in outcome.output


@pytest.mark.slow
def test_recorded_readings_stand_in_for_a_model(tmp_path):
    turns = recorded()
    turns[8] = user("Give him space to run", "NONE", **GOLD, pen="Roomy")
    write(tmp_path, turns)
    dialogues = [{"dialogue_id": name, "services": ["Kennels_1"], "turns": turns} for name in "ab"]
    (tmp_path / "dialogues.json").write_text(json.dumps(dialogues))
    claims = {8: [{"slot": "pen", "words": "space to run", "value": "Roomy", "action": "set"}]}
    rows = [{"dialogue": "a", "turn": n, "reading": {"facts": claims.get(n, [])}} for n in range(0, 9, 2)]
    arguments = ["--data", str(tmp_path), "--out", str(tmp_path), "--readings"]
    assert "cannot be read as readings" in CliRunner().invoke(sgd.command, arguments).output
    found = []
    for last in (rows[-1], {**rows[-1], "reading": {"facts": []}}):
        (tmp_path / "readings.jsonl").write_text("\n".join(map(json.dumps, [*rows[:-1], last])))
        assert CliRunner().invoke(sgd.command, arguments).exit_code == 0
        results = json.loads((tmp_path / "sgd.json").read_text())["results"]
        found.append(results["counts"]["slots right"])
    assert (results["dialogues"], found[0] - found[1]) == (1, 1)
