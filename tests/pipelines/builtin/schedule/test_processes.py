import contextlib
import signal
import subprocess
import sys

import pytest

from lineage.pipelines import schedule
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.builtin.schedule.items import Selection
from tests.pipelines.builtin.schedule.storage import actions, items

pytestmark = pytest.mark.slow

SAVE = 'Save "Review" on 2031-03-04 at 10:00'
KILLED = """
import os, signal, sys
from lineage.pipelines import schedule
from lineage.pipelines.builtin.schedule.database import Database

store, method, text = sys.argv[1:]
original = getattr(Database, method)

def then_die(*arguments):
    original(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(Database, method, then_die)
chat = schedule.open("a", store=store)
chat.undo() if text == "undo" else chat.say(text)
"""
RACING = """
import sys
from lineage.pipelines import ScheduleTools, schedule

store, name = sys.argv[1:]
chat, tools = schedule.open(name, store=store), ScheduleTools(f"{store}/schedule.sqlite")
print("ready", flush=True)
input()
for number in range(8):
    saved = tools.call("save_schedule", {"title": "both", "date": "2031-03-04"}, idempotency_key=str(number))
    assert "items" in saved, saved
    assert "Saved" in chat.say(f'Save "{name}{number}" on 2031-03-04 at 10:00').text
"""


def killed(store, text, after="apply"):
    child = subprocess.run([sys.executable, "-c", KILLED, store, after, text], check=False)
    assert child.returncode == -signal.SIGKILL


@pytest.mark.parametrize(("after", "rows"), [("apply", 1), ("_audit", 0)])
def test_a_kill_before_the_ledger_or_the_commit_saves_once(tmp_path, after, rows):
    path = tmp_path / "schedule.sqlite"
    killed(tmp_path, SAVE, after)
    chat = schedule.open("a", store=tmp_path)
    assert (len(Database(path).find(Selection())), chat.workspace.head.effects[0].status) == (rows, "pending")
    assert "Saved" not in chat.reply.text
    assert "Saved" in chat.resume().text
    assert (items(path), actions(path)) == ({1: ("Review", "2031-03-04", "10:00")}, ["made"])


def test_a_killed_write_is_followed_by_whatever_comes_next(tmp_path):
    path, chat = tmp_path / "schedule.sqlite", schedule.open("a", store=tmp_path)
    killed(tmp_path, SAVE)
    chat.say("no, at 11:00")
    moved = {1: ("Review", "2031-03-04", "11:00")}
    assert (items(path), actions(path)) == (moved, ["made", "amended"])
    killed(tmp_path, "delete #1")
    assert items(path) == {}
    chat.undo()
    assert (items(path), actions(path)[2:]) == (moved, ["made", "withdrawn"])


def test_two_processes_share_a_database_that_neither_found(tmp_path):
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        children = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", RACING, tmp_path, name], **pipes))
            for name in "ab"
        ]
        assert [child.stdout.readline() for child in children] == ["ready\n"] * 2
        assert not (tmp_path / "schedule.sqlite").exists()
        for child in children:
            print(file=child.stdin, flush=True)
        assert [child.wait() for child in children] == [0, 0]
    titles = sorted(row[0] for row in items(tmp_path / "schedule.sqlite").values())
    assert titles == sorted([f"{name}{number}" for name in "ab" for number in range(8)] + ["both"] * 8)
    assert actions(tmp_path / "schedule.sqlite") == ["made"] * 24
