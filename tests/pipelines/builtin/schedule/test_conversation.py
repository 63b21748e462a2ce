"""The assistant as a user meets it, checked against the tables."""

import sqlite3
from contextlib import closing
from datetime import date

import pytest

from lineage import Model
from lineage.errors import InputError
from lineage.pipelines import schedule
from lineage.pipelines.builtin.schedule import database
from lineage.pipelines.builtin.schedule.assistant import Schedule
from lineage.pipelines.builtin.schedule.guard import FORM
from tests.model.server import ChatServer
from tests.pipelines.builtin.schedule.conftest import talk

COACHING = "내일 10시 개인 코칭 저장해줘"
SAVED = (1, "개인 코칭", "2026-07-20", "10:00")
MOVED = (1, "개인 코칭", "2026-07-20", "11:00")


@pytest.fixture
def busy(desk):
    """A new conversation, after another has saved #1 to #5."""
    talk(
        desk.open("other"),
        COACHING,
        "Save dinner party tomorrow at 6pm",
        "Save dinner prep tomorrow at 4pm",
        "Save yoga on Friday at 9",
        "Add a todo to buy milk by tomorrow",
    )
    return desk.open()


def test_each_kind_has_its_table_and_every_request_is_audited(desk):
    talk(
        desk.open(),
        COACHING,
        "내일 9시 팀 회의 저장해줘",
        "내일까지 보고서 제출",
        "내일 9시 약 먹으라고 알려줘",
        "뭐라고",
    )
    assert desk.rows() == [SAVED, (2, "팀 회의", "2026-07-20", "09:00")]
    assert desk.rows("todos") == [(3, "보고서 제출", "2026-07-20", None)]
    assert desk.rows("reminders") == [(4, "약 먹기", "2026-07-20", "09:00")]
    kinds = [kind for (kind,) in desk.sql("SELECT kind FROM structured_requests ORDER BY id")]
    assert kinds == ["personal_schedule", "group_schedule", "todo", "reminder", "unknown"]


def test_what_is_missing_or_unclear_is_asked_for(desk):
    chat = desk.open()
    assert talk(chat, "저장해줘").asked == ("title",)
    assert talk(chat, "치과").asked == ("date",)
    assert talk(chat, "내일 3시").asked == ("time",)
    assert talk(chat, "아니").asked == ("time",)
    assert desk.rows() == []
    assert talk(chat, "오후").text == "저장했어요: #1 치과, 2026년 7월 20일 (월) 15:00 (개인 일정)"
    assert desk.rows() == [(1, "치과", "2026-07-20", "15:00")]


def test_the_newest_listing_reads_the_present(desk):
    reader = desk.open("lee")
    assert talk(reader, "show my schedule").text == "You have no schedules."
    talk(desk.open(), COACHING)
    assert "개인 코칭" in reader.reply.text
    assert talk(reader, "내 일정 보여줘").text.startswith("일정이 1건 있어요.\n- #1 개인 코칭")
    assert "#9 is unknown" in talk(reader, "get #9").text


def test_corrections_edits_and_rewrites_move_the_same_row(desk):
    chat = desk.open()
    assert talk(chat, COACHING, "고마워").text == "천만에요."
    talk(chat, "아니 9시로")
    assert desk.rows() == [(*SAVED[:3], "09:00")]
    chat.edit({"time": "11:00"})
    assert desk.rows() == [MOVED]
    talk(chat, "금요일 9시 요가 저장해줘")
    reply = chat.rewrite(0, "모레 10시 개인 코칭 저장해줘")
    assert desk.rows() == [(1, "개인 코칭", "2026-07-21", "11:00"), (2, "요가", "2026-07-24", "09:00")]
    assert "변경했어요: #1 개인 코칭, 2026년 7월 21일" in reply.text


def test_an_edit_after_an_update_moves_that_row(desk, busy):
    talk(busy, "move #1 to 9")
    busy.edit({"time": "11:00"})
    assert desk.rows()[0] == MOVED


def test_cancelling_an_open_amendment_keeps_the_row(desk):
    talk(desk.open(), COACHING, "아니 3시로", "취소")
    assert desk.rows() == [SAVED]


@pytest.mark.parametrize(
    ("text", "after"),
    [
        ("모레 9시 요가 저장해줘", [SAVED, (2, "요가", "2026-07-21", "09:00")]),
        ("1번 11시로 바꿔줘", [MOVED]),
        ("1번 삭제해줘", []),
    ],
)
def test_undo_and_redo(desk, text, after):
    chat = desk.open()
    talk(chat, COACHING, text)
    assert desk.rows() == after
    chat.undo()
    assert desk.rows() == [SAVED]
    chat.workspace.redo()
    assert desk.rows() == after


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "deleted"),
    [
        (["내일 일정 삭제해줘"], [1, 2, 3]),
        (["delete tomorrow evening's events"], [2]),
        (["delete art tomorrow"], []),
        (["delete dinner tomorrow"], []),
        (["delete dinner tomorrow", "3"], [3]),
        (["delete dinner tomorrow", "both"], [2, 3]),
        (["내일 일정 하나 삭제해줘"], []),
        (["3번 출구 미팅 삭제해줘"], []),
        (["delete todo 1"], []),
        (["delete #1 and #99"], []),
        (["delete yoga"], []),
        (["delete yoga", "Friday"], [4]),
        (["delete yoga", "#4"], [4]),
        (["delete everything after 5pm", "tomorrow"], [2]),
        (["delete everything after Monday", "hmm"], []),
        (["delete everything after Monday", "Friday"], [4]),
        (["내일 5시 이후 일정 삭제해줘", "아니"], []),
        (["내일 25시 일정 삭제해줘", "음"], []),
        (["5시 이후 일정 삭제해줘", "내일 일정 삭제하지 마", "내일"], []),
        (["delete next week's schedule", "no, Friday"], [4]),
        (["delete #1", "no, #2"], [2]),
        (["delete #1", "no, 2"], [1]),
        (["delete #1", "undo"], []),
        (["get #4", "delete it"], [4]),
        (["move yoga to 11", "delete it"], [4]),
        (["show tomorrow's schedule", "delete it"], []),
        (["delete all schedules", "yes"], [1, 2, 3, 4]),
        (["전부 삭제해줘", "네"], [1, 2, 3, 4, 5]),
        (["delete everything", "yes, but only the to-dos"], []),
        (["delete everything", "yes?"], []),
        (["delete everything", "tomorrow"], []),
        (["delete everything", "no", "yes"], []),
        (["delete everything", "show my schedule", "yes"], []),
    ],
    ids=str,
)
def test_a_delete_is_never_wider_than_its_words(desk, busy, lines, deleted):
    talk(busy, *lines)
    assert sorted({1, 2, 3, 4, 5} - set(desk.ids())) == deleted


def test_a_time_alone_asks_for_the_date_and_inherits_no_id(desk, busy):
    assert "#99" in talk(busy, "99번 삭제해줘").text
    reply = talk(busy, "5시 이후 일정 삭제해줘")
    assert (reply.asked, "ids" in reply.facts) == (("date",), False)
    assert talk(busy, "내일").asked == ("after",)
    assert desk.ids() == [1, 2, 3, 4, 5]
    talk(busy, "오후")
    assert desk.ids() == [1, 3, 4, 5]


@pytest.mark.slow
def test_a_yes_reaches_only_what_was_counted_and_lapses_with_a_rewrite(desk, busy):
    assert "4 items" in talk(busy, "delete all schedules").text
    talk(desk.open("late"), "Save late tomorrow at 9")
    talk(busy, "yes")
    busy.workspace.run()
    assert desk.ids() == [5, 6]
    reply = busy.rewrite(0, "delete everything")
    assert desk.ids() == [1, 2, 3, 4, 5, 6]
    assert reply.asked == ("confirmation",)
    assert "5 items" in reply.text


@pytest.mark.parametrize(("theirs", "left"), [("1번 삭제해줘", []), ("1번 11시로 바꿔줘", [MOVED])])
def test_another_conversations_change_is_never_overwritten(desk, theirs, left):
    with schedule.open("kim", store=desk.folder) as chat:
        talk(chat, COACHING)
    talk(desk.open("lee"), theirs)
    chat = desk.open()
    chat.workspace.run()
    chat.reparse()
    assert desk.rows() == left
    reply = talk(chat, "아니 9시로")
    assert [effect.status for effect in reply.run.effects] == ["conflict"]
    assert "충돌" in reply.text
    assert "했어요" not in reply.text
    chat.undo()
    chat.undo()
    assert desk.rows() == left


def test_a_fork_writes_nothing_until_it_is_approved(desk):
    chat = desk.open()
    talk(chat, COACHING)
    with chat.workspace.fork("trial"):
        pass
    fork = desk.open("trial")
    reply = talk(fork, "아니 11시로")
    assert desk.rows() == [SAVED]
    assert "승인" in reply.text
    fork.workspace.approve("requests", reply.run.digest("requests"))
    assert desk.rows() == [MOVED]


def test_a_locked_database_is_not_called_saved(desk, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.05)
    chat = desk.open()
    talk(chat, COACHING)
    with closing(sqlite3.connect(desk.path, isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        reply = talk(chat, "Save yoga on Friday at 9")
    assert "saved" not in reply.text.lower()
    assert "locked" in reply.text
    assert desk.rows() == [SAVED]
    assert chat.resume().text.startswith("Saved: #2 yoga")
    assert desk.ids() == [1, 2]


def test_a_store_in_memory_needs_a_database(desk):
    with pytest.raises(InputError, match="db="):
        schedule.open("kim", store=":memory:")
    for _ in range(2):
        with schedule.open("kim", store=":memory:", db=desk.path) as chat:
            talk(chat, COACHING)
    assert desk.rows() == [SAVED, (2, *SAVED[1:])]


def claim(slot, words, value):
    return {"slot": slot, "words": words, "value": value, "action": "set"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [
        "lorem ipsum",
        {"facts": [claim("title", "내일", "내일"), claim("kind", "코칭", "todo")], "task": "delete"},
    ],
)
def test_a_model_that_talks_nonsense_does_no_harm(desk, answer):
    with ChatServer(lambda request: answer) as server:
        chat = desk.open(model=Model("m", server.url, retries=0))
        talk(chat, COACHING, "내일 코칭은 좀 설레네", "아니 11시로")
        assert "개인 코칭" in talk(chat, "내 일정 보여줘").text
        assert server.requests
    assert (desk.rows(), desk.ids()) == ([MOVED], [1])


def test_a_users_branch_runs_beside_the_effect(desk):
    own = Schedule(FORM)

    @own.branch(inputs={"day": "facts.date"})
    def weekday(day: date | None = None) -> str:
        return f"{day:%A}" if day else "no day"

    with own.open("kim", store=desk.folder) as chat:
        assert talk(chat, COACHING).text.endswith("weekday: Monday")
        assert talk(chat, "내 일정 보여줘").plan["weekday"] == "no day"
    assert desk.rows() == [SAVED]
