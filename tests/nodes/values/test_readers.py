"""What each reader finds. A sentence that starts with "?" answers a question about that kind."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from lineage.nodes.values import as_text, find

WEDNESDAY = datetime(2026, 3, 4, 9, tzinfo=UTC)

# Findings are separated by ";" and the readings of one finding by "/".
CASES = {
    "int": {
        "twenty-one of us": "21",
        "성인 두 명, 아이 1명": "2; 1",
        "?셋": "3",
        "?zero": "0",
        "?one": "1",
        "2-3 rooms": "2/3",
        "2.5": "not_whole",
        "9" * 20: "too_large",
        "one hundred and two hundred": "100; 200",
        "100만 2명": "1000000; 2",
        "the blue one, no one else": "",
        "?네": "",
        "?이 정도": "",
        "일정이 오만하다니 천만에요, 천천히 이사 가요": "",
        "an A380 at 3pm, 010-1234-5678": "",
    },
    "number": {
        "1.5k or 7 million": "1500; 7000000",
        "a million and a half": "1500000",
        "three hundred point two five": "300.25",
        "minus four, then -0.5": "-4; -0.5",
        "백오십만": "1500000",
        "１２，０００": "12000",
        "a few hundred": "",
    },
    "money": {
        "2박 3일이고 인당 80만원 정도": "800000 KRW per person",
        "만오천원": "15000 KRW",
        "1억 2천만 원": "120000000 KRW",
        "100~150만원": "1000000-1500000 KRW",
        "$1-2k each": "1000-2000 USD per person",
        "between 500 and 800 euros": "500-800 EUR",
        "$90 per person per night": "90 USD per person per night",
        "1인당 하루 10만원": "100000 KRW per person per day",
        "100만원에서 200만원으로": "1000000 KRW; 2000000 KRW",
        "7 dollars 25 cents": "7.25 USD",
        "$20 CAD": "20 CAD",
        "300 pesos": "300",
        "€1.500": "1500 EUR/1.5 EUR",
        "$800-500$": "bad_range",
        "?$500 for 2 people": "500 USD",
        "?100만이야": "1000000",
        "?500": "500",
        "500": "",
        "?2 adults, 3 nights": "",
        "?twelve fifty dollars": "",
        "12 500 dollars or €2\u202f500": "12500 USD; 2500 EUR",
        "1\u00a0234\u2009567원, CHF 12'500, 3 200,50 €": "1234567 KRW; 12500 CHF; 3200.5 EUR",
        "July 20 500 dollars": "500 USD",
        "$40 a head, so $300 in total": "40 USD per person; 300 USD total",
        "다 합쳐서 50만원, 총 3명": "500000 KRW total",
        "공원이랑 사원, 몇 백만원": "",
    },
    "duration": {
        "3박 4일": "4 days, 3 nights",
        "사박 오일": "5 days, 4 nights",
        "3 nights": "4 days, 3 nights",
        "3박 7일": "nights_mismatch",
        "당일치기": "1 day",
        "0일, zero weeks, 0박 0일": "no_length; no_length; no_length",
        "?0": "no_length",
        "0박 1일": "1 day",
        "이틀이나 일주일": "2 days; 7 days",
        "a fortnight": "14 days",
        "한 시간 반": "1 hour 30 minutes",
        "3-4 days": "3 days/4 days",
        "?three": "3 days",
        "3월 5일 3시 30분에 두 분이요": "",
        "$50 a day, and she is 5 years old": "",
        "in 3 days": "",
    },
    "date": {
        "tonight at midnight": "2026-03-05",
        "1:30am tonight": "2026-03-05",
        "tonight at 11": "2026-03-04",
        "tomorrow at 1am": "2026-03-05",
        "금요일 밤 12시 반": "2026-03-07",
        "오늘 자정": "2026-03-05",
        "Friday at midnight": "2026-03-07/2026-03-06",
        "오늘 새벽 2시": "2026-03-05/2026-03-04",
        "the day before Friday": "2026-03-05",
        "the night after July 31": "2026-08-01",
        "the Monday after July 30": "2026-08-03",
        "8월 10일 이틀 전": "2026-08-08",
        "8월 10일 3일 뒤": "2026-08-13",
        "토요일 전날": "2026-03-06",
        "명일, 작일, 명후일, 익월 5일, 명일동": "2026-03-05; 2026-03-03; 2026-03-06; 2026-04-05",
        "한 달 뒤": "2026-04-04",
        "모레": "2026-03-06",
        "다음 주 금요일": "2026-03-13",
        "next Monday": "2026-03-09",
        "next Friday": "2026-03-13/2026-03-06",
        "다음주 월요일부터 수요일까지": "2026-03-09; 2026-03-11",
        "a week from Friday": "2026-03-13",
        "the 2nd": "2026-04-02",
        "January 9": "2027-01-09",
        "February 29": "2028-02-29",
        "시월 구일": "2026-10-09",
        "April 10-15": "2026-04-10; 2026-04-15",
        "April 3-5, 2028": "2028-04-03; 2028-04-05",
        "4월 10일부터 15일까지": "2026-04-10; 2026-04-15",
        "March 10 (Tuesday)": "2026-03-10",
        "3/4/2026": "2026-03-04/2026-04-03",
        "?26.03.10": "2010-03-26/2026-03-10",
        "February 30": "no_such_date",
        "Friday, March 10": "weekday_mismatch",
        "?3박 4일": "",
        "2 may be enough on the 4th floor, open 24/7": "",
        "I sat in the sun": "",
    },
    "time": {
        "tonight at 5": "17:00",
        "14:00 UTC": "14:00",
        "14:00 UTC+9": "other_zone",
        "3pm EST": "other_zone",
        "3pm tomorrow, Pacific time": "other_zone",
        "9am (Lisbon time)": "other_zone",
        "뉴욕 시간으로 내일 오전 9시": "other_zone",
        "at 3pm Central Station": "15:00",
        "오후 3시 PT": "15:00",
        "오후 3시 반": "15:30",
        "10시 2분기": "10:00",
        "열 시 이분기 회의": "10:00",
        "10시 3분반 수업": "10:00",
        "10시 2분과 회의": "10:00",
        "10시 30분짜리 회의": "10:00",
        "10시 2분에": "10:02",
        "10시 2분기준": "10:02",
        "10시 5분과 11시 30분과 12시": "10:05; 11:30; 12:00",
        "quarter to 9 in the evening": "20:45",
        "seven oh five pm": "19:05",
        "at 5": "17:00/05:00",
        "at 9": "09:00",
        "05:00": "05:00",
        "12:30 am": "00:30",
        "밤 12시": "00:00",
        "from 9 to 11 pm": "21:00; 23:00",
        "저녁 7시부터 9시까지": "19:00; 21:00",
        "저녁에 친구랑 8시": "20:00/08:00",
        "March 3 10 am": "10:00",
        "25:00": "no_such_time",
        "?2 people for 3시간 at 5 Main Street": "",
    },
    "email": {
        "메일은kim@example.com이에요": "kim@example.com",
        "It is Jo.Doe+x@example.co.uk.": "Jo.Doe+x@example.co.uk",
        "?jo@example": "bad_email",
    },
    "phone": {
        "010-1234-5678 2명": "010-1234-5678",
        "tel:+1 (415) 555-0132": "+1 (415) 555-0132",
        "?0012345": "0012345",
        "?123": "bad_phone",
        "1000000 by 2026-03-04": "",
    },
    "place": {
        "도쿄 말고 오사카로": "Tokyo; Osaka",
        "Kyoto, Japan": "Kyoto",
        "São Paulo or NYC": "Sao Paulo; New York",
        "a trip to turkey": "Turkey",
        "?nice": "Nice",
        "세부 가고 싶어": "Cebu",
        "a nice turkey sandwich for us in New Mexico": "",
        "예산, 해파리, 파리채, 세부 일정, 일본어, 미국 달러": "",
    },
}


def written(found):
    return found.problem or "/".join(map(as_text, (found.value, *found.alternatives)))


@pytest.mark.parametrize(
    ("kind", "sentence", "expected"),
    [(kind, *case) for kind, cases in CASES.items() for case in cases.items()],
)
def test_reading(kind, sentence, expected):
    found = find(kind, sentence.removeprefix("?"), now=WEDNESDAY, asked=sentence.startswith("?"))
    assert "; ".join(map(written, found)) == expected


def test_a_span_is_in_the_text_as_typed():
    text = "İ  think  Two   Hundred dollars is fine"
    (found,) = find("money", text, now=WEDNESDAY)
    assert text[found.start : found.end] == "Two   Hundred dollars"


def test_tomorrow_is_counted_in_the_zone_of_now():
    late = datetime(2026, 3, 4, 23, tzinfo=UTC)
    in_seoul = late.astimezone(timezone(timedelta(hours=9)))
    days = [find("date", "tomorrow", now=now)[0].value for now in (late, in_seoul)]
    assert days == [date(2026, 3, 5), date(2026, 3, 6)]
