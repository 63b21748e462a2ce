import datetime as dt

from icalendar import Calendar

from lineage.pipelines import ScheduleTools


def events(tools):
    return Calendar.from_ical(tools.icalendar()).walk("VEVENT")


def save(tools, title="Review", date="2031-03-04", **rest):
    assert "items" in tools.call("save_schedule", {"title": title, "date": date, **rest})


def test_the_export_reads_back(tmp_path):
    tools = ScheduleTools(tmp_path / "db")
    assert (events(tools), list(tmp_path.iterdir())) == ([], [])
    title = 'a, b; "c"\nEND:VEVENT 🎉 ' + "개인 코칭 " * 30 + "끝"
    save(tools, "all\0day\x7f")
    save(tools, title, start_time="00:00", end_time="01:00")
    save(tools, start_time="23:00", end_time="00:00", kind="group_schedule")
    save(tools, kind="todo")
    day, early, late = events(tools)
    assert (day["summary"], day.decoded("dtstart")) == ("all day ", dt.date(2031, 3, 4))
    assert (early["summary"], early.decoded("dtstart")) == (title, dt.datetime(2031, 3, 4))
    assert [each.decoded("dtend") for each in (early, late)] == [
        dt.datetime(2031, 3, 4, 1),
        dt.datetime(2031, 3, 5),
    ]


def test_an_empty_calendar_has_the_one_component_that_the_format_asks_for(tmp_path):
    calendar = Calendar.from_ical(ScheduleTools(tmp_path / "db").icalendar())
    assert [each.name for each in calendar.walk()] == ["VCALENDAR", "VTIMEZONE", "STANDARD"]


def test_an_event_keeps_its_uid_and_no_other_database_has_it(tmp_path):
    mine, theirs = ScheduleTools(tmp_path / "mine"), ScheduleTools(tmp_path / "theirs")
    save(mine)
    save(theirs)
    uid = events(mine)[0]["uid"]
    mine.call("update_schedule", {"id": 1, "date": "2031-05-05"})
    assert events(mine)[0]["uid"] == uid != events(theirs)[0]["uid"]


def test_an_end_past_the_last_date_is_left_out(tmp_path):
    save(tools := ScheduleTools(tmp_path / "db"), date="9999-12-31", start_time="23:00", end_time="01:00")
    assert "dtend" not in events(tools)[0]
