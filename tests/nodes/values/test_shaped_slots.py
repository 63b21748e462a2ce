"""Names, addresses, datetimes, patterns, currencies and bounded dates, in whole conversations."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from lineage.errors import DefinitionError, InputError
from lineage.nodes import Form, Money, describe
from lineage.nodes.entries import Utterance
from lineage.nodes.forms.bounds import day_of, read_bound
from lineage.nodes.reader.claims import Claim, check
from lineage.pipelines import Dialogue
from tests.pipelines.models import Scribe
from tests.web.clients import mounted

SEOUL = timezone(timedelta(hours=9))
AT = datetime(2026, 7, 20, 18, tzinfo=SEOUL)
VISIT = {"start": {"type": "datetime", "min": "now", "max": "+90 days"}, "guests": "int"}
TRANSFER = {"recipient": "name", "account": {"pattern": r"\d{10}"}, "amount": {"currency": "USD"}}
PARCEL = {"name": "name", "address": "address", "code": {"pattern": r"^[A-Z]{2}-\d{4}$"}, "day": "date"}


def form(slots, **more):
    return Form.from_dict({"name": "f", "slots": slots, **more})


def opened(slots, zone=None, **more):
    return Dialogue(form(slots, **more)).open("c", store=":memory:", timezone=zone)


def talk(slots, turns):
    with opened(slots) as chat:
        return [chat.say(text, at=AT) for text in turns.split("|")][-1]


def july(day, hour, minute=0):
    return datetime(2026, 7, day, hour, minute, tzinfo=SEOUL)


@pytest.mark.parametrize(
    ("turns", "start"),
    [
        ("tomorrow at 3pm", july(21, 15)),
        ("Friday for 4 guests at 7pm", july(24, 19)),
        ("tomorrow|4 guests|3pm", july(21, 15)),
        ("오후 3시|내일", july(21, 15)),
        ("내일 3시|오후", july(21, 15)),
        ("3pm|25", july(25, 15)),
        ("Friday|at 5|pm", july(24, 17)),
        ("Friday at 5|5pm", july(24, 17)),
        ("tomorrow 3pm|make it Saturday|an hour later", july(25, 16)),
        ("in 2 hours", july(20, 20)),
        ("30분 뒤에", july(20, 18, 30)),
        ("2026-07-22T15:00Z", july(23, 0)),
        ("tomorrow|start over|3pm", None),
        ("today at 9am", None),
        ("December 25|3pm", None),
    ],
)
def test_a_datetime_is_put_together(turns, start):
    assert talk(VISIT, turns).facts.get("start") == start


def test_the_lacking_half_is_asked_for_and_follows_a_rewrite():
    with opened(VISIT) as chat:
        assert "What time on Tuesday" in chat.say("tomorrow", at=AT).text
        chat.say("3pm", at=AT)
        assert chat.rewrite(0, "Friday").facts == {"start": july(24, 15)}


def test_an_hour_that_the_clocks_skip_is_refused():
    with opened({"start": "datetime"}, "America/New_York") as chat:
        assert chat.say("March 8 at 2:30 am", at="2026-03-01T12:00").facts == {}
        start = chat.say("March 8 at 3:30 am", at="2026-03-01T12:00").facts["start"]
        assert (start.tzinfo, start.utcoffset()) == (ZoneInfo("America/New_York"), timedelta(hours=-4))


@pytest.mark.parametrize(
    ("slots", "turns", "slot", "value"),
    [
        (TRANSFER, "Send $50 to John Smith, account 1234567890", "recipient", "John Smith"),
        (TRANSFER, "send 50 dollars to account 123-456-7890 please", "account", "1234567890"),
        (TRANSFER, "김민수|계좌번호는 1234567890이에요", "account", "1234567890"),
        (TRANSFER, "John|12345678901", "account", None),
        (TRANSFER, "send $500 to 1234567890", "amount", Money(amount=Decimal(500), currency="USD")),
        (PARCEL, "Jane|send it to 5 Kings Mead, Oxford", "address", "5 Kings Mead, Oxford"),
        (PARCEL, "Jane|송파구 올림픽로 300 한빛몰이요", "address", "송파구 올림픽로 300 한빛몰"),
        (PARCEL, "Jane|송파구 올림픽로 300 부탁드려요", "address", "송파구 올림픽로 300"),
        (TRANSFER, "John|not 1234567890", "account", None),
        (TRANSFER, "John|1234567890|50", "amount", Money(amount=Decimal(50), currency="USD")),
        (TRANSFER, "John|1234567890|50 euros", "amount", None),
        ({"tip": {"currency": "CAD"}}, "$5", "tip", Money(amount=Decimal(5), currency="CAD")),
        ({"tip": {"currency": "CAD"}}, "5 USD", "tip", None),
        (PARCEL, "my code is ab-1234", "code", "AB-1234"),
        (PARCEL, "my name is jane doe and I live at 12 Oak Street", "name", "jane doe"),
        (PARCEL, "저는 김민수입니다", "name", "김민수"),
        (PARCEL, "I'm hungry", "name", None),
        (PARCEL, "12345", "name", None),
        (PARCEL, "Jane|Flat 2, 10 High Road, Leeds on Friday", "address", "Flat 2, 10 High Road, Leeds"),
        (PARCEL, "Jane|Hauptstraße 5, 10115 Berlin", "address", "Hauptstraße 5, 10115 Berlin"),
        (PARCEL, "주소는 강남구 테헤란로 152, 3층이에요", "address", "강남구 테헤란로 152, 3층"),
        (PARCEL, "Jane|I don't know", "address", None),
    ],
)
def test_a_value_is_known_by_its_shape(slots, turns, slot, value):
    assert talk(slots, turns).facts.get(slot) == value


def test_a_pattern_that_would_backtrack_for_ever_just_fails_to_match():
    with opened({"code": {"pattern": "(a+)+$"}}) as chat, pytest.raises(InputError, match="valid code"):
        chat.edit({"code": "a" * 5000 + "!"})


def test_edits_are_checked_like_turns():
    slots = {**TRANSFER, "start": "datetime", "day": {"type": "date", "min": "today"}}
    moment = july(21, 15)
    with opened(slots, "Asia/Seoul") as chat:
        # The page's editor starts from the value as a reply shows it.
        for given in (
            moment.astimezone(UTC),
            "2026-07-21T15:00",
            describe(moment, "en"),
            describe(moment, "ko"),
        ):
            assert chat.edit({"start": given}).facts["start"].isoformat() == moment.isoformat()
        facts = chat.edit({"amount": 5, "account": "123 456 7890"}).facts
        assert (facts["amount"].currency, facts["account"]) == ("USD", "1234567890")
        wrong = {"start": "3pm", "day": "2001-01-01", "amount": "5 euros", "account": "12", "recipient": "7"}
        for name, given in wrong.items():
            with pytest.raises(InputError, match=name):
                chat.edit({name: given})


def test_today_is_the_day_on_which_the_value_was_set():
    rules = 'violation(R, "day", "Too soon") :- amount(R, "day", D), today(R, "day", T), D < T + 2.'
    with opened({"day": {"type": "date", "min": "today"}, "guests": "int"}, rules=rules) as chat:
        assert "earlier than today" in chat.say("yesterday", at=AT).text
        assert [each.message for each in chat.say("tomorrow", at=AT).violations] == ["Too soon"]
        chat.say("Friday", at=AT)
        assert chat.say("4 guests", at=AT + timedelta(days=30)).complete
        assert chat.edit({"day": "tomorrow"}).violations


def test_a_list_keeps_the_days_that_have_passed_since_they_were_given():
    with opened({"days": {"type": "date", "many": True, "min": "today"}}) as chat:
        chat.say("tomorrow", at=AT)
        later = chat.say("tomorrow", at=AT + timedelta(days=5))
    assert later.facts == {"days": [date(2026, 7, 21), date(2026, 7, 26)]}


def test_an_optional_datetime_can_be_skipped_halfway():
    reply = talk({"guests": "int", "start": {"type": "datetime", "required": False}}, "3|tomorrow|skip")
    assert (reply.complete, reply.asked) == (True, ())


def test_a_form_keeps_a_relation_of_its_own_named_today():
    rules = '.decl today(x: symbol)\ntoday("a").\nneeds(R, "b") :- request(R), today("a").'
    with opened({"a": "int", "b": {"type": "int", "required": False}}, rules=rules) as chat:
        assert chat.say("3", at=AT).missing == ("b",)


@pytest.mark.parametrize(
    ("bound", "day"),
    [
        ("+1 month", date(2024, 3, 29)),
        ("-18 years", date(2006, 2, 28)),
        ("today + 2 weeks", date(2024, 3, 14)),
    ],
)
def test_bounds_count_by_the_calendar(bound, day):
    assert day_of(read_bound(bound), date(2024, 2, 29)) == day


def test_a_value_whose_condition_is_false_is_not_acknowledged():
    slots = {"device": {"choices": ["phone", "laptop"]}, "day": "date"}
    reply = talk(slots | {"carrier": {"choices": ["Acme"], "required": {"device": "phone"}}}, "laptop|Acme")
    assert reply.facts == {"device": "laptop"}
    assert "Acme" not in reply.text
    assert "carrier isn't needed" in reply.text


@pytest.mark.parametrize(
    ("slot", "words", "value", "believed"),
    [
        ("start", "tomorrow at 3pm", "2026-07-21T15:00:00+09:00", july(21, 15)),
        ("start", "tomorrow at 3pm", "2026-07-22 16:00", july(21, 15)),
        ("start", "tomorrow", "2026-07-21T00:00", date(2026, 7, 21)),
        ("account", "123-456-7890", "1234567890", "1234567890"),
        ("account", "12345", "12345", "does_not_fit"),
        ("account", "the usual", "1234567890", "unsupported"),
    ],
)
def test_code_checks_what_a_model_claims(slot, words, value, believed):
    claim, turn = Claim(slot=slot, words=words, value=value), Utterance(text=f"well, {words}", at=AT)
    checked = check(claim, form(VISIT | TRANSFER).slots[slot], turn)
    assert (checked if isinstance(checked, str) else checked.command.value) == believed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("  x: {pattern: '(a'}", "missing"),
        ("  x: {pattern: '(?=a)a'}", "lookarounds"),
        ("  x: {pattern: [0-9]}", "quotes"),
        ("  x: {type: int, pattern: a}", "is for text"),
        ("  x: {pattern: a, default: b}", "pattern"),
        ("  x: {currency: dollars}", "ISO 4217"),
        ("  x: {type: date, min: soon}", "such as today"),
        ("  x: {type: date, min: +2 weeks, max: +3 days}", "after max"),
        ("  x: {type: datetime, default: 2026-01-01T10:00}", "written like"),
        ("confirm: maybe", "true or false"),
        ("faq: [{about: hours}]", "answer"),
        ("tasks: {t: {confirm: [a]}}", "true or false"),
    ],
)
def test_a_mistake_has_its_file_and_line(tmp_path, line, cause):
    (path := tmp_path / "f.yaml").write_text(f"slots:\n  a: text\n{line}\n")
    with pytest.raises(DefinitionError, match=rf"f\.yaml:3: .*{cause}"):
        Form.load(path)


@pytest.mark.slow
def test_a_model_reads_what_code_cannot_and_gets_no_value_past_the_form():
    dialogue = Dialogue(form(VISIT | TRANSFER))
    with Scribe() as server, dialogue.open("c", store=":memory:", model=server.model) as chat:
        server.claims = [("recipient", "bo lind", "bo lind"), ("start", "tomorrow", "2026-07-21 09:00")]
        assert chat.say("bo lind could come round tomorrow", at=AT).facts == {"recipient": "bo lind"}
        server.claims = [
            ("start", "teatime", "16:00"),
            ("account", "99", "99"),
            ("amount", "5 euros", "5 USD"),
        ]
        facts = chat.say("teatime, on 99, 5 euros", at=AT).facts
        assert facts == {"recipient": "bo lind", "start": july(21, 16)}


@pytest.mark.slow
def test_over_http():
    api = mounted(Dialogue(form({"start": "datetime", **TRANSFER})))
    api.post("/c/edit", {"facts": {"start": "2026-07-21T15:00Z", "amount": 5}})
    assert "valid account" in str(api.post("/c/edit", {"facts": {"account": "12"}}, status=(400, 422)))
    facts = api.get("/c")["dialogue"]["reply"]["facts"]
    assert (datetime.fromisoformat(facts["start"]), facts["amount"]["currency"]) == (july(22, 0), "USD")
