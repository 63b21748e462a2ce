import re
from pathlib import Path

import pytest

from lineage.cli import main


def test_an_edit_shows_what_replayed_what_was_preserved_and_why(trip):
    shown = trip("run", "trip.py:trip", "facts.budget=200").stdout
    assert trip.ran() == ["hotel", "plan"]
    assert "See Tokyo tower and take a room for 200" in shown
    assert re.search(
        r"replayed +hotel +facts.budget changed\n +plan +hotel changed\n +preserved +sights", shown
    )
    back = trip.json("edit", "trip.py", "facts.budget=100")
    assert (trip.ran(), back["executed"], back["restored"]) == ([], [], ["hotel", "plan"])


def test_a_dry_run_changes_nothing(trip):
    preview = trip.json("run", "--dry-run", "trip.py", "facts.budget=5")
    assert preview == {"will_run": ["hotel"], "may_run": ["plan"], "effects": [], "cost": "0"}
    assert trip.json("pin", "trip.py", "hotel", "x", "--dry-run")["will_run"] == ["plan"]
    assert trip.json("reroll", "trip.py", "sights", "--dry-run")["will_run"] == ["sights"]
    assert (trip.ran(), len(trip.json("log"))) == ([], 1)


def test_pin_conflict_unpin_and_reroll(trip):
    assert trip.json("pin", "trip.py", 'sights=["the zoo"]')["pinned"] == ["sights"]
    assert (trip.ran(), trip("show", "plan").stdout) == (["plan"], "See the zoo and take a room for 100\n")
    assert re.search("conflict +sights +facts.city changed", trip("run", "trip.py", "facts.city=Rome").stdout)
    trip("unpin", "trip.py", "sights")
    assert trip.ran() == ["plan", "sights"]
    trip("reroll", "trip.py", "hotel")
    assert trip.ran() == ["hotel"]


def test_a_failure_names_its_line_and_can_be_resumed(trip):
    Path("broken").touch()
    assert re.search(r"no rooms \(trip.py:\d+\)", trip("run", "trip.py", "facts.budget=7", status=1).stderr)
    assert trip.json("resume", "trip.py", status=1)["failed"] == ["hotel"]
    assert "no rooms" in trip("why", "hotel").stdout
    assert trip.json("show", "facts")["value"]["budget"] == 100
    assert trip.json("show", "facts", "--run", "unfinished")["value"]["budget"] == 7
    assert trip.json("list")[0]["unfinished"]
    Path("broken").unlink()
    assert trip.json("resume", "trip.py")["results"] == {"plan": "See Tokyo tower and take a room for 7"}


def test_history(trip):
    trip("run", "trip.py", "facts.budget=200")
    trip.ran()
    assert "  city: Tokyo\n  budget: [-100-]{+200+}\n" in trip("diff", "facts").stdout
    assert list(trip.json("diff")["changed"]) == ["facts", "hotel", "plan"]
    first, second = (run["run"] for run in trip.json("log"))
    assert trip.json("undo")["run"] == first
    assert [(run["head"], run["undone"]) for run in trip.json("log")] == [(True, False), (False, True)]
    assert trip("show", "hotel", "--run", second[:8]).stdout == "a room for 200\n"
    assert trip.json("redo", "trip.py")["run"] == second
    assert trip.json("diff", "--from", second[:8], "--to", first[:8])["new"] == first
    assert trip.ran() == []


def test_fork_export_import_and_delete(trip):
    trip("fork", "lee")
    assert "lee, trip" in trip("show", status=2).stderr
    trip("export", "lee.lineage", "-w", "lee")
    trip("import", "lee.lineage", "--store", "other", "-w", "park")
    assert trip.json("run", "trip.py", "--store", "other", "-w", "park")["executed"] == trip.ran() == []
    trip("delete", status=2)
    trip("delete", "-w", "lee")
    assert [each["name"] for each in trip.json("list")] == ["trip"]
    assert trip.json("gc") == {"rows": 0, "bytes": 0}


def test_export_does_not_write_over_a_target(trip):
    source = Path("trip.py").read_text()
    trip("export", "trip.py", status=2)
    assert Path("trip.py").read_text() == source


def test_verify_fails_on_damage(trip):
    from lineage.store.backend import Write
    from lineage.store.connect import connect

    assert trip.json("verify")["ok"]
    backend = connect(None).backend
    backend.write(Write(puts={f"blob/{trip.json('show', 'hotel')['digest']}": b'"other"'}))
    backend.detach()
    assert "hotel" in trip("verify", status=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["show", "show plan", "why", "why plan", "log", "diff", "graph", "verify", "list"]
)
def test_the_target_is_optional(trip, command):
    name, *rest = command.split()
    assert trip.json(name, *rest) == trip.json(name, "-w", "trip", "trip.py", *rest)
    assert trip(name, *rest).stdout


@pytest.mark.slow
@pytest.mark.parametrize("command", ["show", "why x", "log", "diff", "graph", "verify", "undo", "export f"])
def test_reading_creates_no_store(cli, command):
    assert "no workspace" in cli(*command.split(), status=2).stderr
    assert cli.json("list") == []
    assert cli.json("graph", "travel")["run"] is None
    assert list(Path().iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("run trip.py facts.budgte=1", "'budget'"),
        ("run trip.py facts.budget=lots", "integer"),
        ("run trip.py facts.budget", "name=value"),
        ("run trip.py facts={city", "takes JSON"),
        ("run trip.py facts.city=@nowhere", "@@nowhere"),
        ("run trip.py:tirp", "'trip'"),
        ("run tirp.py", "'trip.py'"),
        ("run trip.py --base-url http://localhost", "--model"),
        ("say trip.py hello", "not a dialogue"),
        ("pin trip.py hotle x", "'hotel'"),
        ("show hotle", "'hotel'"),
        ("show -w tirp", "'trip'"),
        ("show a b c", "Too many"),
        ("why travel plan -w trip", "belongs to"),
    ],
)
def test_a_wrong_call_exits_2_with_advice_and_changes_nothing(trip, command, advice):
    assert advice in trip(*command.split(), status=2).stderr
    assert advice in trip.json(*command.split(), status=2)["error"]
    assert (trip.ran(), len(trip.json("log"))) == ([], 1)


def test_every_command_takes_json():
    assert all("as_json" in [each.name for each in command.params] for command in main.commands.values())


@pytest.mark.slow
def test_long_lists_are_folded_and_a_deep_chain_is_drawn(cli):
    cli.write(
        "big.py",
        """
        from lineage import Pipeline
        big = Pipeline("big")
        big.input("n0", int, default=0)
        big.input("items", list[int], default=list(range(500)))
        def step(x: int) -> int:
            return x + 1
        big.node(step, name="each", inputs={"x": "items"}, each="x")
        for i in range(1, 1200):
            big.node(step, name=f"n{i}", inputs={"x": f"n{i - 1}"})
        """,
    )
    shown = cli("run", "big.py").stdout
    assert "each (500 items)" in shown
    assert len(shown.splitlines()) < 50
    tree = cli("graph").stdout.splitlines()
    assert len(tree) == 1202
    assert max(map(len, tree)) < 110
