"""Schedules as iCalendar."""

import datetime as dt
import re
from contextlib import suppress

from lineage.base.extras import imported
from lineage.pipelines.builtin.schedule.database import Database
from lineage.pipelines.builtin.schedule.items import Selection

_UTC = """BEGIN:VTIMEZONE
TZID:UTC
BEGIN:STANDARD
DTSTART:19700101T000000
TZOFFSETFROM:+0000
TZOFFSETTO:+0000
END:STANDARD
END:VTIMEZONE
"""


def calendar_of(db: Database) -> str:
    """Times are floating, as they are in the database: 10:00 means 10:00 wherever the calendar is read."""
    icalendar = imported("icalendar", "ical", "Exporting iCalendar")
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//lineage//schedule//EN")
    calendar.add("version", "2.0")
    now, identity = dt.datetime.now(dt.UTC), db.identity()
    for item in db.find(Selection(kind="schedule")):
        event = icalendar.Event()
        event.add("uid", f"{identity}-{item.id}")
        event.add("dtstamp", now)
        # The format has no way to write a control character.
        event.add("summary", re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", " ", item.title))
        event.add("categories", [item.kind])
        start = dt.datetime.combine(item.date, item.start_time) if item.start_time else None
        event.add("dtstart", start or item.date)
        if start and item.end_time and item.end_time != item.start_time:
            length = (dt.datetime.combine(item.date, item.end_time) - start) % dt.timedelta(days=1)
            with suppress(OverflowError):  # past the year 9999
                event.add("dtend", start + length)
        calendar.add_component(event)
    if not calendar.subcomponents:
        # The format wants at least one component, and a time zone is the one that shows nothing.
        calendar.add_component(icalendar.Timezone.from_ical(_UTC))
    return str(calendar.to_ical().decode())
