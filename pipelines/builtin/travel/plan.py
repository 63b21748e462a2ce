"""The `travel` dialogue: a form, one rule and three branches."""

import math
from datetime import timedelta
from decimal import ROUND_DOWN, Decimal
from pathlib import Path

from lineage.model import Model
from lineage.nodes import Duration, Form, Money, describe
from lineage.pipelines.dialogue import Dialogue

travel = Dialogue(Form.load(Path(__file__).with_name("travel.yaml")))

# Each text is (English, Korean).
DAYS = {
    "Gastronomy": (
        ("Breakfast at a market, then a signature dish for dinner", "아침은 시장에서, 저녁은 대표 요리로"),
        ("Cafés and street food, one neighbourhood at a time", "동네를 정해 카페와 길거리 음식 즐기기"),
    ),
    "Sightseeing": (
        ("The main landmarks, early, before the queues", "붐비기 전에 대표 명소 둘러보기"),
        ("A museum, then a walk to a view at sunset", "박물관 관람 후 해 질 녘 전망 보기"),
    ),
    "Relaxation": (
        ("A slow morning and nothing booked", "늦잠 자고 일정 없이 쉬기"),
        ("A gentle walk and a long lunch", "가벼운 산책과 느긋한 점심"),
    ),
    "Shopping": (
        ("The main shopping streets", "주요 쇼핑 거리 둘러보기"),
        ("Markets and small local shops", "시장과 작은 가게 구경하기"),
    ),
    "Nature": (("A day outdoors, weather permitting", "날씨를 보고 하루 종일 자연 즐기기"),),
    "Activity": (("An activity, booked ahead, then time to recover", "미리 예약한 액티비티와 휴식"),),
    "Culture": (("Museums by day, a performance at night", "낮에는 전시, 저녁에는 공연"),),
    "Nightlife": (("A late start and a night out", "느긋하게 시작해 밤 문화 즐기기"),),
}
FREE_DAY = (("Explore at your own pace", "발길 닿는 대로 둘러보기"),)
SHARES = (
    (("Lodging", "숙박"), 35),
    (("Transport", "교통"), 25),
    (("Food", "식비"), 20),
    (("Activities", "활동"), 10),
)
LONGEST_LISTED = 14
SYSTEM = "You are a travel planner. Answer in {language}, briefly, in plain text with no Markdown."


def pick(text: tuple[str, str], language: str) -> str:
    return text[language == "ko"]


def section(title: str, lines: list[str]) -> str:
    return "\n".join([title, *(f"  {line}".rstrip() for line in lines)])


def consult(model: Model, request: str, language: str) -> list[str]:
    system = SYSTEM.format(language=pick(("English", "Korean"), language))
    return model.text(request, system=system).strip().splitlines()


def day_count(duration: Duration) -> int:
    return max(math.ceil(duration.length / timedelta(days=1)), 1)


@travel.branch(
    inputs={
        "destination": "facts.hasDestination",
        "duration": "facts.hasDuration",
        "companion": "facts.hasCompanionType",
        "priority": "facts.hasPriority",
    }
)
def itinerary(
    destination: str | None,
    duration: Duration | None,
    companion: str | None,
    priority: str | None,
    language: str,
    form: Form,
    model: Model | None,
) -> str:
    given = {
        "hasDestination": destination,
        "hasDuration": duration,
        "hasCompanionType": companion,
        "hasPriority": priority,
    }
    summary = " · ".join(
        describe(value, language, form.slots[slot]) for slot, value in given.items() if value
    )
    title = f"{pick(('Itinerary', '일정'), language)}: {summary}".removesuffix(": ")
    if model:
        return section(title, consult(model, f"Plan this trip, one line for each day: {summary}", language))
    return section(title, day_by_day(day_count(duration) if duration else 1, priority, language))


def day_by_day(days: int, priority: str | None, language: str) -> list[str]:
    themes = DAYS.get(priority or "", FREE_DAY)
    label = pick(("Day {}: {}", "{}일차: {}"), language)
    if days == 1:
        return [label.format(1, pick(themes[0], language))]
    arrive = ("Arrive and settle in", "도착, 숙소에 짐 풀기")
    if days == 2:
        arrive = (f"Arrive. {themes[0][0]}", f"도착 후 {themes[0][1]}")
    lines = [label.format(1, pick(arrive, language))]
    for day in range(2, min(days, LONGEST_LISTED)):
        lines.append(label.format(day, pick(themes[day % len(themes)], language)))
    if days > LONGEST_LISTED:
        span = f"{LONGEST_LISTED}–{days - 1}" if days > LONGEST_LISTED + 1 else LONGEST_LISTED
        lines.append(label.format(span, pick(FREE_DAY[0], language)))
    return [*lines, label.format(days, pick(("Pack and head home", "짐 정리 후 귀가"), language))]


def split(total: Decimal, overnight: bool) -> list[tuple[tuple[str, str], Decimal]]:
    """Round shares of the total. The reserve takes what rounding leaves, so they add up exactly."""
    shares = SHARES if overnight else SHARES[1:]
    whole = sum(weight for _, weight in shares) + 10
    unit = Decimal(10) ** max(total.adjusted() - 3, 0 if total == total.to_integral_value() else -2)
    parts = [
        (name, (total * weight / whole / unit).to_integral_value(ROUND_DOWN) * unit)
        for name, weight in shares
    ]
    return [*parts, (("Reserve", "예비비"), total - sum(amount for _, amount in parts))]


@travel.branch(inputs={"budget": "facts.hasBudget", "duration": "facts.hasDuration"})
def budget_plan(budget: Money | None, duration: Duration | None, language: str, model: Model | None) -> str:
    title = pick(("Budget", "예산"), language)
    length = describe(duration, language) if duration else ""
    if budget is None:
        lines = [
            pick(("No limit was set, so there is nothing to split.", "정해 둔 한도가 없어요."), language)
        ]
    else:
        title += f": {describe(budget, language)}"
        lines = budget_lines(budget, duration, language)
    if model:
        facts = "\n".join([title, length, *lines])
        lines += consult(
            model, f"Give two tips for keeping to this budget. Do not change it.\n{facts}", language
        )
    return section(title, lines)


def budget_lines(budget: Money, duration: Duration | None, language: str) -> list[str]:
    def money(amount: Decimal) -> str:
        return describe(Money(amount=amount, currency=budget.currency), language)

    days = day_count(duration) if duration else 1
    nights = days - 1 if duration is None or duration.nights is None else duration.nights
    total = budget.amount * {"day": days, "night": max(nights, 1)}.get(budget.per or "", 1)
    lines = [
        f"{pick(name, language)}: {money(part)}" for name, part in split(total, nights > 0 or not duration)
    ]
    lines.append(f"{pick(('Total', '합계'), language)}: {money(total)}")
    if days > 1:
        lines[-1] += pick((" (about {} a day)", " (하루 약 {})"), language).format(
            money(round(total / days, 0))
        )
    return lines


@travel.branch(
    inputs={
        "destination": "facts.hasDestination",
        "kind": "facts.hasTripKind",
        "passport": "facts.hasPassport",
    }
)
def checklist(
    destination: str | None,
    kind: str | None,
    passport: bool | None,
    language: str,
    form: Form,
    model: Model | None,
) -> str:
    place = describe(destination, language, form.slots["hasDestination"]) if destination else ""
    title = f"{pick(('Checklist', '준비물'), language)}: {place}".removesuffix(": ")
    lines = [f"- {pick(item, language)}" for item in documents(kind, passport)]
    if model:
        facts = "\n".join([title, *lines])
        lines += consult(model, f"Add up to five things to pack for this trip, as a list.\n{facts}", language)
    return section(title, lines)


def documents(kind: str | None, passport: bool | None) -> list[tuple[str, str]]:
    bookings = ("Tickets and booking confirmations", "교통편과 숙소 예약 확인서")
    if kind == "domestic":
        return [("Photo ID", "신분증"), bookings]
    if kind is None:
        return [("Photo ID, and a passport if you cross a border", "신분증 (해외라면 여권)"), bookings]
    return [
        ("Passport: check its expiry date", "여권 (유효기간 확인)")
        if passport
        else ("Apply for a passport before you book", "예약 전에 여권 발급 신청"),
        ("Check the visa and entry rules", "비자와 입국 요건 확인"),
        ("Travel insurance, and a card that works abroad", "여행자 보험, 해외 결제 카드"),
        bookings,
    ]
