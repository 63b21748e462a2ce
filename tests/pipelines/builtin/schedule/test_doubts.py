"""What is only guessed waits for a yes, and what cannot be done is said. Today is Sunday, July 19."""

import pytest

from lineage.testing import ScriptedModel
from tests.pipelines.builtin.schedule.conftest import talk

DENTIST = (1, "dentist", "2026-07-20", "10:00")
MOVED = (1, "dentist", "2026-07-24", "10:00")


@pytest.fixture
def booked(desk):
    talk(desk.open("other"), "Add dentist tomorrow at 10")
    return desk


def reads(task="", task_words="", language="en", **facts):
    """A model with one answer. Each fact is its words and its value."""
    claims = [{"slot": slot, "words": words, "value": value} for slot, (words, value) in facts.items()]
    return ScriptedModel(
        lambda _: {"facts": claims, "task": task, "task_words": task_words, "language": language}
    )


@pytest.mark.parametrize(
    "text",
    [
        *("I can't make the dentist tomorrow", "see you at 3pm tomorrow", "good luck on Friday"),
        *("Book club was fun today", "the dentist is on Friday at 3pm", "maybe gym tomorrow at 6pm"),
        *("Mom arrives tomorrow at 3pm", "the shop shuts tomorrow at 9pm", "내일 오후 3시에 엄마 와"),
        *("고마워 내일 봐", "내일 오후 3시에 못 가", "내일 비 온대", "어제 오후 3시에 치과 갔어"),
    ],
)
def test_talk_is_not_saved(booked, text):
    talk(booked.open(), text)
    assert (booked.rows(), booked.ids()) == ([DENTIST], [1])


def test_a_doubtful_save_waits_for_a_yes_and_is_then_amended_freely(desk):
    chat = desk.open()
    assert talk(chat, "haircut on Friday").text.endswith("Shall I save this?")
    assert desk.rows() == []
    talk(chat, "yes", "no, Saturday")
    assert desk.rows() == [(1, "haircut", "2026-07-25", None)]


@pytest.mark.parametrize(
    "text", ["the dentist is now on Friday", "dentist has been moved to Friday", "dentist 금요일로 바뀌었어"]
)
@pytest.mark.parametrize(("answer", "row"), [("yes", MOVED), ("no", DENTIST)])
def test_a_change_that_is_told_of_is_asked_about(booked, text, answer, row):
    chat = booked.open()
    assert talk(chat, text).asked == ("confirmation",)
    assert booked.rows() == [DENTIST]
    talk(chat, answer)
    assert booked.rows() == [row]


def test_a_yes_lapses_when_a_rewrite_changes_what_it_was_to(booked):
    chat = booked.open()
    talk(chat, "the dentist is now on Friday", "yes")
    assert chat.rewrite(0, "the dentist is now on Saturday").asked == ("confirmation",)
    assert booked.rows() == [DENTIST]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("내일 8시 저녁 약속", ("저녁 약속", "2026-07-20", "20:00")),
        ("breakfast with Kim tomorrow at 7", ("breakfast with Kim", "2026-07-20", "07:00")),
        ("Add dinner shopping tomorrow at 9am", ("dinner shopping", "2026-07-20", "09:00")),
        ("Add launch tonight at 1am", ("launch", "2026-07-20", "01:00")),
        ("8월 10일 이틀 전 오후 2시 리허설 저장해줘", ("리허설", "2026-08-08", "14:00")),
        ("Add weekly sync tomorrow at 3pm KST", ("weekly sync", "2026-07-20", "15:00")),
    ],
)
def test_the_moment_is_read_with_the_words_around_it(desk, text, row):
    talk(desk.open(), text)
    assert desk.rows() == [(1, *row)]


@pytest.mark.parametrize(
    ("text", "says", "answer", "row"),
    [
        ("Add piano every other Thursday at 5pm", "can't repeat", "tomorrow", ("piano", "17:00")),
        ("Add swim on Mondays at 9", "can't repeat", "tomorrow", ("swim", "09:00")),
        ("Add gym Mon Wed Fri at 9", "can't repeat", "tomorrow", ("gym", "09:00")),
        ("월수금 오전 7시 수영 추가해줘", "반복", "내일", ("수영", "07:00")),
        ("매주 화요일 오전 10시 회의 저장해줘", "반복", "내일", ("회의", "10:00")),
        ("금요일마다 오후 2시 청소 추가해줘", "반복", "내일", ("청소", "14:00")),
        ("Add call tomorrow at 3pm EST", "time zone", "5am", ("call", "05:00")),
        ("뉴욕 시간으로 내일 오전 9시 회의 저장해줘", "시간대", "밤 10시", ("회의", "22:00")),
    ],
)
def test_what_cannot_be_done_is_said_and_the_rest_is_kept(desk, text, says, answer, row):
    chat = desk.open()
    assert says in talk(chat, text).text
    assert desk.rows() == []
    talk(chat, answer)
    assert desk.rows() == [(1, row[0], "2026-07-20", row[1])]


@pytest.mark.parametrize("text", ["hold on a second", "nice to meet you", "잠깐 기다려봐"])
def test_stalling_is_no_title(desk, text):
    chat = desk.open()
    assert talk(chat, "Add an event tomorrow at 9", text).asked == ("title",)
    assert desk.rows() == []
    assert talk(chat, "no").asked == ("title",)
    talk(chat, "Yoga")
    assert desk.rows() == [(1, "Yoga", "2026-07-20", "09:00")]


def test_a_doubted_title_is_taken_on_a_yes(desk):
    talk(desk.open(), "Add an event tomorrow at 9", "We are moving house", "yes")
    assert desk.rows() == [(1, "We are moving house", "2026-07-20", "09:00")]


def test_a_model_reads_a_save(desk):
    model = reads("save", "jot it down", title=("Yoga", "Yoga"), date=("Friday", "2026-07-24"))
    talk(desk.open(model=model), "Yoga is Friday, jot it down")
    assert desk.rows() == [(1, "Yoga", "2026-07-24", None)]


@pytest.mark.parametrize("text", ["good luck on Friday", "Mom arrives tomorrow at 3pm"])
def test_a_model_settles_a_doubt_by_finding_nothing(desk, text):
    assert talk(desk.open(model=reads()), text).asked == ()
    assert desk.rows() == []


def test_a_reply_may_have_null_for_no_task_and_a_number_for_a_value(desk):
    assert talk(desk.open(model=reads(None, None)), "haircut on Friday").asked == ()
    model = reads("save", "jot it down", title=("747", 747), date=("Friday", "2026-07-24"))
    talk(desk.open("other", model=model), "747 is Friday, jot it down")
    assert desk.rows() == [(1, "747", "2026-07-24", None)]


def test_a_model_settles_am_or_pm_and_the_reader_fills_its_gaps(desk):
    talk(desk.open(model=reads(time=("at 6", "06:00"))), "Add sunrise hike tomorrow at 6")
    assert desk.rows() == [(1, "sunrise hike", "2026-07-20", "06:00")]


def test_a_models_title_must_have_been_said(desk):
    model = reads("save", "jot", title=("Pilates", "Pilates"), date=("Friday", "2026-07-24"))
    assert talk(desk.open(model=model), "there is a thing Friday, jot it down").asked == ("title",)


@pytest.mark.parametrize(
    ("text", "says"),
    [("Add yoga every Friday at 14:00", "repeat"), ("yoga is Friday 14:00 UTC", "time zone")],
)
def test_a_model_cannot_pass_over_a_repeat_or_a_zone(desk, text, says):
    model = reads(
        "save", "yoga", title=("yoga", "yoga"), date=("Friday", "2026-07-24"), time=("14:00", "14:00")
    )
    assert says in talk(desk.open(model=model), text).text
    assert desk.rows() == []


ONLY_A_MODEL_READS = [
    ("I can't make the dentist tomorrow", "delete", "can't make", {"date": ("tomorrow", "2026-07-20")}, []),
    ("let's do the dentist Friday", "update", "let's do", {"new_date": ("Friday", "2026-07-24")}, [MOVED]),
]


@pytest.mark.parametrize(("text", "task", "words", "facts", "rows"), ONLY_A_MODEL_READS)
@pytest.mark.parametrize("answer", ["yes", "no"])
def test_a_write_that_only_the_model_read_needs_a_yes(booked, text, task, words, facts, rows, answer):
    chat = booked.open(model=reads(task, words, title=("dentist", "dentist"), **facts))
    assert "#1 dentist" in talk(chat, text).text
    assert booked.rows() == [DENTIST]
    talk(chat, answer)
    assert booked.rows() == (rows if answer == "yes" else [DENTIST])


def test_a_model_cannot_give_the_yes_or_pass_the_guard(booked):
    model = reads("delete", "bin", title=("dentist", "dentist"), confirmation=("bin", "yes"))
    assert talk(booked.open(model=model), "bin the dentist").asked == ("date",)
    assert booked.rows() == [DENTIST]


def test_a_plain_delete_needs_no_yes_and_a_model_cannot_widen_it(booked):
    talk(booked.open("other"), "Add gym tomorrow at 9")
    talk(booked.open(model=reads("delete", "Delete", everything=("Delete", "true"))), "Delete #2")
    assert booked.rows() == [DENTIST]


def test_a_models_change_to_the_last_save_needs_a_yes(desk):
    chat = desk.open(model=reads("update", "suits me more", new_date=("Friday", "2026-07-24")))
    talk(chat, "Add dentist tomorrow at 10", "I think Friday suits me more")
    assert desk.rows() == [DENTIST]
    talk(chat, "yes")
    assert desk.rows() == [MOVED]


def test_a_model_reads_another_language(desk):
    model = reads("save", "Apunta", "es", title=("dentista", "dentista"), date=("mañana", "2026-07-20"))
    talk(desk.open(model=model), "Apunta dentista para mañana")
    assert desk.rows() == [(1, "dentista", "2026-07-20", None)]


@pytest.mark.parametrize(
    "text",
    [
        *("skipping gym tomorrow at 6pm", "ok tomorrow at 3pm sounds good", "I have a headache today"),
        *("내일 10시에 봅시다", "내일 10시 가능", "내일 10시 dentist 불참"),
    ],
)
def test_words_that_are_no_plain_name_wait_for_a_yes(booked, text):
    assert talk(booked.open(), text).asked == ("confirmation",)
    assert booked.rows() == [DENTIST]


@pytest.mark.parametrize(
    "text",
    [
        *("dentist Friday instead", "they moved the dentist to Friday", "dentist postponed till Friday"),
        *("dentist 내일 말고 금요일", "dentist 금요일로 미뤘어"),
    ],
)
def test_one_day_in_place_of_another_adds_no_row(booked, text):
    chat = booked.open()
    assert talk(chat, text).asked == ("confirmation",)
    talk(chat, "yes")
    assert booked.rows() == [MOVED]


@pytest.mark.parametrize(
    ("answer", "day"),
    [
        *((answer, "2026-07-24") for answer in ("Friday is fine", "let's do Friday", "금요일로 할게요")),
        *((answer, None) for answer in ("tomorrow is bad", "내일은 바빠", "고마워 내일 봐")),
    ],
)
def test_framing_around_an_answer_is_no_title(desk, answer, day):
    assert talk(desk.open(), "Add gym", answer).asked == (() if day else ("date",))
    assert desk.rows() == ([(1, "gym", day, None)] if day else [])


def test_a_model_chooses_the_evening_for_a_bare_hour_only(desk):
    talk(desk.open(model=reads(time=("8", "20:00"))), "Add run tomorrow at 8", "Add swim tomorrow at 8am")
    assert [row[3] for row in desk.rows()] == ["20:00", "08:00"]


def test_an_item_that_only_the_model_picked_out_needs_a_yes(booked):
    model = reads("update", "Move", title=("dentist", "dentist"), date=("Friday", "2026-07-24"))
    chat = booked.open(model=model)
    assert talk(chat, "Move my wretched dentist thing to Friday").asked == ("confirmation",)
    talk(chat, "yes")
    assert booked.rows() == [MOVED]
