"""`schedule` as a target of the command line."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from lineage.cli import main
from lineage.pipelines.builtin.schedule import database
from tests.pipelines.builtin.schedule.conftest import SUNDAY

SAVE = ("say", "schedule", "내일 10시 개인 코칭 저장해줘", "--at", SUNDAY)


@pytest.fixture
def cli(desk):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [*arguments, "--store", str(desk.folder)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.mark.slow
def test_a_new_process_lists_what_was_saved(cli, desk):
    cli(*SAVE)
    arguments = ["say", "schedule", "내 일정 보여줘", "-w", "lee", "--store", desk.folder]
    done = subprocess.run([sys.executable, "-m", "lineage", *arguments], capture_output=True, check=True)
    assert "#1 개인 코칭, 2026년 7월 20일 (월) 10:00" in done.stdout.decode()


def test_edit_undo_and_redo_move_the_row(cli, desk):
    cli(*SAVE)
    for arguments, time in (
        (("edit", "schedule", "time=11:00"), "11:00"),
        (("undo", "schedule"), "10:00"),
        (("redo", "schedule"), "11:00"),
    ):
        assert f"변경했어요: #1 개인 코칭, 2026년 7월 20일 (월) {time}" in cli(*arguments)
        assert desk.rows() == [(1, "개인 코칭", "2026-07-20", time)]


def test_db_names_another_file(cli, desk):
    default, desk.path = desk.path, desk.folder / "team.db"
    cli(*SAVE, "--db", str(desk.path))
    assert (desk.ids(), default.exists()) == ([1], False)


def test_a_locked_database_exits_1_and_resume_finishes(cli, desk, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.05)
    cli("say", "schedule", "안녕")
    with closing(sqlite3.connect(desk.path, isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "저장했" not in cli(*SAVE, status=1)
    assert desk.ids() == []
    assert "저장했어요: #1" in cli("resume", "schedule")
    assert desk.ids() == [1]


def test_the_trace_has_each_operation_with_its_arguments_and_result(cli):
    cli(*SAVE)
    cli("say", "schedule", "1번 삭제해줘")
    trace = cli("show", "--trace")
    for part in ('"operation": "save"', '"operation": "delete"', '"selection"', '"written"', '"after": null'):
        assert part in trace


def test_why_check_and_export(cli, desk):
    cli(*SAVE)
    assert 'date is 2026-07-20, from "내일" in turn 0' in cli("why", "date")
    assert "sound" in cli("check", "schedule")
    pytest.importorskip("icalendar")
    cli("export", "schedule", str(desk.folder / "x.ics"))
    assert "SUMMARY:개인 코칭" in (desk.folder / "x.ics").read_text(encoding="utf-8")
