"""What single utterances are read as. Today is Sunday, July 19."""

import datetime as dt

import pytest

from lineage.nodes.entries import Utterance
from lineage.pipelines.builtin.schedule.guard import FORM
from lineage.pipelines.builtin.schedule.reading import read
from tests.pipelines.builtin.schedule.conftest import SUNDAY


def reading(text, during=None, asked=()):
    """In short: the task that is begun, in capitals, then the slots. A `?` marks a value in doubt."""
    turn = Utterance(text=text, at=dt.datetime.fromisoformat(SUNDAY), during=during, asked=asked)
    parts = []
    for command in read(turn, FORM).commands:
        value = command.value
        if command.action == "set":
            formats = {dt.date: "%m-%d", dt.time: "%H:%M"}
            value = format(value, formats.get(type(value), ""))
            parts.append(f"{command.slots[0]}={value}{'?' * bool(command.alternatives or command.unsure)}")
        elif command.action in ("task", "cancel"):
            parts.append((value or command.action).upper())
    return " ".join(parts)


@pytest.mark.parametrize("sentence", ["내일 10시 {} 저장해줘", "Save {} tomorrow at 10"])
@pytest.mark.parametrize(
    "title",
    [
        *(
            "개인 코칭",
            "일정 회의",
            "파일 삭제",
            "내 생일 파티",
            "3번 출구 미팅",
            "2분기 회의 🎉",
            "100% 할인",
        ),
        *("schedule review", "release schedule", "delete old files", "task force meeting", "check in"),
        *("Room 101 inspection", "1:1 with Kim", "🎉", "Don't panic", "what's next?", "<b>x</b> & y"),
        *("Robert'); DROP TABLE schedules;--", "DELETE FROM schedules;", 'O\'Brien "kickoff" 미팅'),
    ],
)
def test_a_title_is_kept_as_typed(sentence, title):
    assert reading(sentence.format(title)) == f"SAVE title={title} date=07-20 time=10:00"


REQUESTS = {
    "개인 코칭 내일 오전 10시로 잡아줘": "SAVE title=개인 코칭 date=07-20 time=10:00",
    "내일 10시에 치과 예약 있어": "SAVE title=치과 예약 date=07-20 time=10:00",
    "Save tomorrow at 10 personal coaching": "SAVE title=personal coaching date=07-20 time=10:00",
    "Schedule lunch tomorrow at noon at Joe's": "SAVE title=lunch at Joe's date=07-20 time=12:00",
    'Save "Friday night party" tomorrow at 8pm': "SAVE title=Friday night party date=07-20 time=20:00",
    "book gym tomorrow 10-11am": "SAVE title=gym date=07-20 time=10:00 end_time=11:00",
    "내일 7시 운동 저장해줘": "SAVE title=운동 date=07-20 time=19:00?",
    "내일 8시 운동 저장해줘": "SAVE title=운동 date=07-20 time=08:00",
    "내일 9시 약 먹으라고 알려줘": "SAVE title=약 먹기 kind=reminder date=07-20 time=09:00",
    "내일 엄마한테 전화하라고 알려줘": "SAVE title=엄마한테 전화하기 kind=reminder date=07-20",
    "Remind me tomorrow at 9 to take pills": "SAVE title=take pills kind=reminder date=07-20 time=09:00",
    "금요일까지 보고서 제출": "SAVE title=보고서 제출 kind=todo date=07-24",
    "Add a todo to buy milk by Friday": "SAVE title=buy milk kind=todo date=07-24",
    "Remind me in 2 hours to call Mom": "SAVE title=call Mom kind=reminder date=07-19 time=11:00",
    "30분 뒤에 빨래 저장해줘": "SAVE title=빨래 date=07-19 time=09:30",
    "Add dinner shopping tomorrow at 10": "SAVE title=dinner shopping date=07-20 time=22:00?",
    "Add gym not tomorrow but Friday": "SAVE title=gym date=07-24",
    "내일 경기 저장해줘": "SAVE title=경기 date=07-20",
    "그룹 일정으로 내일 스터디 저장해줘": "SAVE title=스터디 kind=group_schedule date=07-20",
    "내일 뭐 있는지 알려줘": "LIST date=07-20",
    "8월 그룹 일정 보여줘": "LIST kind=group_schedule date=08-01 until=08-31",
    "what's on my calendar next week?": "LIST kind=schedule date=07-20 until=07-26",
    "what does my schedule look like tomorrow?": "LIST kind=schedule date=07-20",
    "show schedules between Monday and Wednesday": "LIST kind=schedule date=07-20 until=07-22",
    "when is the dentist?": "LIST title=dentist",
    "3번 자세히 보여줘": "GET ids=[3]",
    "rename 1 to Friday party": "UPDATE ids=[1] new_title=Friday party",
    "치과 이름을 검진으로 변경해줘": "UPDATE title=치과 new_title=검진",
    "change schedule 1 time to 11am": "UPDATE ids=[1] kind=schedule new_time=11:00",
    "내일 보고서 써야 해": "SAVE title=보고서 써야 해 kind=todo date=07-20",
    "move 1 to 11": "UPDATE ids=[1] new_time=11:00",
    "move #1 from Monday to Friday": "UPDATE ids=[1] new_date=07-24",
    "reschedule dentist for Friday": "UPDATE title=dentist new_date=07-24",
    "내일 10시 회의를 11시로 옮겨줘": "UPDATE title=회의 date=07-20 time=10:00 new_time=11:00",
    "1번 오후 2시부터 4시까지로 바꿔줘": "UPDATE ids=[1] new_time=14:00 end_time=16:00",
    "could you delete #1 and #2?": "DELETE ids=[1, 2]",
    "1번이랑 2번 삭제해줄래?": "DELETE ids=[1, 2]",
    "delete tonight's schedule": "DELETE kind=schedule date=07-19 after=18:00",
    "내일 오전 일정 삭제해줘": "DELETE kind=schedule date=07-20 before=12:00",
    "내일 저녁 삭제해줘": "DELETE one=True title=저녁 date=07-20",
    "내일 말고 모레 일정 삭제해줘": "DELETE kind=schedule date=07-21",
    "delete Monday and Wednesday": "DELETE date=07-20 date=07-22?",
    "delete schedules before Friday": "DELETE kind=schedule until=07-23",
}


@pytest.mark.parametrize("text", REQUESTS)
@pytest.mark.parametrize("during", [None, "save", "delete"])
def test_a_whole_request_begins_afresh(text, during):
    assert reading(text, during) == REQUESTS[text]


@pytest.mark.parametrize("context", [(None, ()), ("save", ()), ("delete", ()), ("delete", ("date",))])
@pytest.mark.parametrize(
    "text",
    [
        *("don't delete tomorrow's schedule", "did I delete it?", "delete tomorrow's schedule?", "cancel?"),
        *("should I delete #1", "delete everything except #1", "delete tomorrow's schedule if it rains"),
        *("delete tomorrow's schedule but not the 10am one", "I deleted tomorrow's meeting", "no problem"),
        *("remove the time from #1", "delete #1 to #3", "cancel deleting #1", "I'm tired today"),
        *("내일 일정 삭제하지 마", "내일 일정 삭제하지마", "내일 일정 삭제했어?", "내일 일정 삭제할까?"),
        *("내일 일정 안 지워", "1번 빼고 다 삭제해줘", "비 오면 내일 일정 취소해줘", "1번 삭제 취소해줘"),
        *("취소하지 마", "1번 시간 삭제해줘", "내일 10시 치과 저장하지 마", "오늘 날씨 어때?"),
        *("delete everything before next week", "다음 주 전까지 일정 삭제해줘"),
        *("don't move #1 to Friday", "1번 11시로 바꾸지 마", "thanks, see you tomorrow"),
    ],
)
def test_denials_questions_and_conditions_ask_for_nothing(text, context):
    assert reading(text, *context) == ""


AMENDMENTS = {
    **dict.fromkeys(("아니 11시로", "11시로 바꿔줘", "10시 말고 11시", "아니, 11시야"), "time=11:00"),
    **dict.fromkeys(("no, 11", "make it 11", "how about 11?", "11 instead"), "time=11:00"),
    "move it to Friday": "date=07-24",
    "call it Yoga": "title=Yoga",
    "제목은 요가로": "title=요가",
    "아니 그룹 일정이야": "kind=group_schedule",
    "그거 삭제해줘": "CANCEL",
    "change tomorrow's schedule to 11": "UPDATE kind=schedule date=07-20 new_time=11:00",
    "모레 11시 치과": "SAVE title=치과 date=07-21 time=11:00",
}


@pytest.mark.parametrize("text", AMENDMENTS)
def test_after_a_save(text):
    assert reading(text, "save") == AMENDMENTS[text]


@pytest.mark.parametrize("text", ["운동", "Delete old files", "파일 삭제", "Book club", "일정 회의", "42"])
def test_the_answer_to_the_question_for_a_title_is_the_title(text):
    assert reading(text, "save", ("title",)) == f"title={text}"


@pytest.mark.parametrize(
    "text", ["3", "not tomorrow", "tomorrow?", "tomorrow I'm busy", "내일은 안 돼", "any day"]
)
def test_an_unclear_answer_gives_a_delete_no_date(text):
    assert reading(text, "delete", ("date",)) == ""
