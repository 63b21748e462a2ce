"""Amounts of money.

A name that several currencies share is read as the one a traveller most often means: "$", dollars and 달러
are USD, pounds GBP, and "¥" JPY. Pesos, rupees and the like leave the currency open.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from lineage.nodes.values.scanning import LIMIT, NUMBER, Hit, Reading, Utterance
from lineage.nodes.values.types import TOTAL, Money

# The signs that may stand before or after the number, and the names that stand after it.
_CURRENCIES: dict[str, tuple[str, str]] = {
    "USD": (
        "$|us$|us $|u.s. $",
        "dollar|buck|us dollar|u.s. dollar|american dollar|united states dollar|달러|불|미국 달러",
    ),
    "KRW": ("₩", "won|korean won|south korean won|원"),
    "EUR": ("€", "euro|유로"),
    "GBP": ("£", "pound|quid|british pound|pound sterling|pounds sterling|sterling|파운드|영국 파운드"),
    "JPY": ("¥|jp¥", "yen|japanese yen|엔|円|일본 엔"),
    "CNY": ("rmb|cn¥", "yuan|renminbi|chinese yuan|위안|元|중국 위안"),
    "AUD": ("a$|au$", "australian dollar|호주 달러"),
    "CAD": ("c$|ca$", "canadian dollar|캐나다 달러"),
    "NZD": ("nz$", "new zealand dollar|뉴질랜드 달러"),
    "HKD": ("hk$", "hong kong dollar|홍콩 달러"),
    "SGD": ("s$|sg$", "singapore dollar|싱가포르 달러"),
    "TWD": ("nt$", "taiwan dollar|new taiwan dollar|대만 달러"),
    "CHF": ("", "swiss franc|스위스 프랑"),
    "INR": ("₹", "indian rupee|인도 루피"),
    "THB": ("฿", "baht|thai baht|바트"),
    "VND": ("₫", "dong|vietnamese dong|베트남 동"),
    "PHP": ("₱", "philippine peso|필리핀 페소"),
    "MXN": ("mx$", "mexican peso|멕시코 페소"),
    "BRL": ("r$", "reais|brazilian real|헤알"),
    "IDR": ("rp", "rupiah|루피아"),
    "MYR": ("", "ringgit|링깃"),
    "RUB": ("₽", "ruble|rouble|루블"),
    "TRY": ("₺", "turkish lira|터키 리라"),
    "SEK": ("", "swedish krona|swedish kronor"),
    "NOK": ("", "norwegian krone|norwegian kroner"),
    "DKK": ("", "danish krone|danish kroner"),
    "PLN": ("zł", "zloty|즈워티"),
    "CZK": ("", "koruna|코루나"),
    "HUF": ("", "forint|포린트"),
    "ILS": ("₪", "shekel"),
    "ZAR": ("", "rand"),
    "AED": ("", "uae dirham"),
    "": (
        "",
        "peso|rupee|franc|krona|kronor|krone|kroner|lira|dirham|dinar|riyal|페소|루피|프랑|리라|크로나|디르함",
    ),
}
# Codes that are also words count only in capitals.
_WORDLIKE = ("try", "rub", "php")
_SIGNS = {
    sign: code
    for code, (signs, _) in _CURRENCIES.items()
    for sign in (*signs.split("|"), code.lower(), code and f"{code.lower()}$", code and f"{code.lower()} $")
    if sign
}
_NAMES = _SIGNS | {
    spelling: code
    for code, (_, names) in _CURRENCIES.items()
    for name in names.split("|")
    for spelling in ((name, f"{name}s") if name.isascii() else (name, name.replace(" ", "")))
}
_LONGEST_NAME = max(map(len, _NAMES))

_PER = {
    "person": (
        "person|head|adult|guest|travell?er|passenger|pax|capita",
        r"(?:1 ?)?인당|1 ?(?:명|사람) ?(?:당|에)|명당|두당|각자|1인(?= )",
    ),
    "night": ("night", "(?:1 ?)?박 ?당|1 ?박에"),
    "day": ("day", "1날(?:에|당)?|1 ?일 ?당|일당|매일"),
    "week": ("week|wk", "매주|1 ?주일?에"),
    "month": ("month|mo", r"매달|매월|1 ?달에|(?<!\d )\b월"),
    "year": ("year|yr|annum", r"매년|연간|1 ?년에"),
    "hour": ("hour|hr", "시간당|시급"),
}
_PER_ADVERBS = {"each": "person", "pp": "person", "p.p": "person", "apiece": "person", "nightly": "night"}
_PER_ADVERBS |= {"daily": "day", "weekly": "week", "monthly": "month", "yearly": "year", "hourly": "hour"}
_TOTAL_AFTER = (
    r",? ?\(?(?:(?:in )?total(?! of)|in all|all[ -](?:in|told|together)(?! [a-z])|altogether|overall|combined"
    r"|for (?:every(?:one|body)|(?:all|both|the \d+) of us|us all|the (?:whole|entire) [a-z]+))\b\)?"
    r"|(?:이|가|은|는)? ?\(?(?:총액|총 ?(?:예산|금액|비용)|전체 ?(?:예산|금액|비용))(?![^,.]{0,8}\d)\)?"
)
_TOTAL_BEFORE = (
    r"\b(?:(?:in |a |the )?total|overall|altogether|combined)(?: (?:budget|cost|price|amount))?"
    r"(?: (?:of|is|to|at|should be|will be)|[:,])?(?: about| around)? "
    r"|\b(?:총액?|총합|전체|전부|합계|합쳐서?|합해서|통틀어서?|도합|토탈"
    r"|(?:다|모두|전부) ?(?:해서|합쳐서?|합해서))"
    r"(?:으?로)? ?(?:예산|비용|경비|금액)?(?:[은는이을]|으로)?:? ?(?:약 |한 |대략 |최대 )?"
)
_CENTS = r"(?:cents?\b|pence\b|¢|센트)"
_ABOUT_MONEY = r"(?:\b(?:budget|costs?|price|spend|pay)\b|예산|비용|가격|금액|경비)[^\d.,;]{0,16}"


@dataclass(frozen=True)
class _Amount:
    start: int
    end: int
    number: re.Match[str]
    value: Decimal
    currency: str | None = None  # "" for a name that leaves the code open
    upper: Decimal | None = None


def read_money(text: Utterance) -> list[Hit]:
    sure, bare = list[Hit](), list[Hit]()
    for amount in _join_ranges(text, _amounts(text)):
        per, start, end = _per(
            text, amount, floor=max((hits[-1].end for hits in (sure, bare) if hits), default=0)
        )
        if _follows_spoken_number(text, amount.start):
            continue
        if amount.currency is None and (cents := text.after(amount.end, rf"[ -]?{_CENTS}")):
            readings = tuple(Money(amount=amount.value / 100, currency=code) for code in ("USD", "EUR"))
            pence = (Money(amount=amount.value / 100, currency="GBP"),)
            sure.append(Hit(amount.start, cents.end(), pence if "pence" in cents[0] else readings))
        elif amount.currency is not None:
            sure.append(Hit(start, end, _reading(amount, per)))
        elif _may_be_money(text, amount, per):
            evident = (
                per not in (None, TOTAL)
                or text.before(amount.start, _ABOUT_MONEY)
                or 10**4 in text.scales_at(amount.number.start())
            )
            evident = evident or text.typed(amount.start, amount.end).lower().endswith("grand")
            if (evident or text.asked) and not _follows_spoken_number(text, amount.end + 1):
                (sure if evident else bare).append(Hit(start, end, _reading(amount, per)))
    return sure or bare


def _follows_spoken_number(text: Utterance, start: int) -> bool:
    """Whether this is the second half of "twelve fifty", which may be 12.50 or 1,250."""
    if text.korean or not text.before(start, r"\d ") or not text.plain[start : start + 1].isdigit():
        return False
    return text.is_spelled(start) and text.is_spelled(start - 2)


def _reading(amount: _Amount, per: str | None) -> Reading:
    if max(abs(amount.value), amount.upper or 0) >= LIMIT:
        return "too_large"
    if amount.upper is not None and amount.upper < amount.value:
        return "bad_range"
    money = Money(amount=amount.value, currency=amount.currency or None, per=per, upper=amount.upper)
    if amount.upper is None and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", amount.number[0]):
        # Much of Europe writes a thousand as 1.000.
        return money.model_copy(update={"amount": Decimal(amount.number[0].replace(".", ""))}), money
    return (money,)


def _may_be_money(text: Utterance, amount: _Amount, per: str | None) -> bool:
    """Whether a number with no currency is free to be an amount."""
    if text.before(amount.start, r"[a-z#]|[a-z\d]-"):
        return False
    if amount.value < 20 and text.before(amount.start, r"\b(?:for|of|are|at|the|that|this|which) "):
        return False
    return not text.after(amount.end, r"-\d") and (
        not text.noun_follows(amount.end) or bool(per and not text.korean)
    )


def _amounts(text: Utterance) -> Iterator[_Amount]:
    done = 0
    for number in re.finditer(
        rf"{NUMBER}|(?<![\d.,])\d{{1,9}},\d\d(?= ?(?:€|eur))|(?<=€)\d{{1,9}},\d\d(?!\d)", text.plain
    ):
        if number.start() < done:
            continue
        start, before = _sign_before(text, number.start(), done)
        end, after = _name_after(text, number.end(), has_sign=before is not None)
        # "$20 CAD": the more exact of the two wins.
        currency = (
            after
            if before is None or (after is not None and after != "USD" and before in ("USD", "JPY"))
            else before
        )
        value = Decimal(number[0].replace(",", "."))
        if (
            currency is not None
            and "." not in number[0]
            and (cents := _cents(text, end, named=after is not None))
        ):
            value, end = value + Decimal(cents[1]) / 100, cents.end()
        minus = text.before(start, r"(?<![\w$€£])(?<![\d$€£] )-|\bminus |마이너스 ?")
        if minus and (minus.start() > done + 1 or not done):
            value, start = -value, minus.start()
        done = end
        yield _Amount(start, end, number, value, currency)


def _sign_before(text: Utterance, position: int, floor: int) -> tuple[int, str | None]:
    end = position - (text.plain[position - 1 : position] == " ")
    for start in range(max(floor, end - 6), end):
        sign = text.plain[start:end]
        if sign in _SIGNS and _is_currency(text, start, end):
            return start, _SIGNS[sign]
    return position, None


def _name_after(text: Utterance, position: int, has_sign: bool) -> tuple[int, str | None]:
    start = position + (text.plain[position : position + 1] in (" ", "-"))
    for end in range(min(len(text.plain), start + _LONGEST_NAME), start, -1):
        name = text.plain[start:end]
        if name not in _NAMES or not _is_currency(text, start, end):
            continue
        opens_the_next = name in _SIGNS and (has_sign or start > position) and text.after(end, r"\d")
        other_word = bool(text.after(end, "'t| of " if name.startswith("pound") else "'t"))
        if len(name) == 1 and name.isalpha() and start > position:
            other_word = other_word or not (text.word_ends(end) or text.after(end, "[대선어]"))  # 2 원룸
        if not opens_the_next and not other_word:
            return end, _NAMES[name]
    return position, None


def _is_currency(text: Utterance, start: int, end: int) -> bool:
    word = text.plain[start:end]
    if word in _WORDLIKE and not text.typed(start, end).isupper():
        return False
    joined_before = "a" <= word[0] <= "z" and "a" <= text.plain[start - 1 : start] <= "z"
    return not joined_before and not ("a" <= word[-1] <= "z" and text.after(end, "[a-z]"))


def _cents(text: Utterance, end: int, named: bool) -> re.Match[str] | None:
    if cents := text.after(end, rf",? ?(?:and |하고 )?(\d\d?) ?{_CENTS}"):
        return cents
    # "15 dollars 50"
    spoken = named and text.before(end, "(?:dollar|buck|euro|pound)s?")
    return text.after(end, r"(?: and)? (\d\d)(?=[.!?]?$|[.,!?] )") if spoken else None


def _join_ranges(text: Utterance, amounts: Iterator[_Amount]) -> Iterator[_Amount]:
    low = next(amounts, None)
    while low:
        high = next(amounts, None)
        if high and _is_range(text, low, high):
            value = low.value
            if low.end == low.number.end():
                value = text.range_start(value, high.value, high.number.start())
            currency = high.currency if high.currency is not None else low.currency
            yield replace(low, end=high.end, value=value, currency=currency, upper=high.value)
            high = next(amounts, None)
        else:
            yield low
        low = high


def _is_range(text: Utterance, low: _Amount, high: _Amount) -> bool:
    joint = text.plain[low.end : high.start].strip()
    if low.currency and high.currency not in (None, low.currency) and low.currency != "USD":
        return False
    if high.currency is None and text.noun_follows(high.end):
        return False
    if joint in ("-", "~", "내지"):
        return high.value >= low.value or (low.currency is None) or high.currency is not None
    if joint == "and":
        return bool(text.before(low.start, r"\bbetween (?:about |around )?"))
    # "Raise it from 500 to 700" and 100만원에서 200만원으로 name a change.
    change = r"\b(?:chang|rais|increas|lower|reduc|cut|bump|drop|updat|mov|up from)\D{0,30}"
    changed = text.before(low.start, change) or text.after(high.end, "으?로")
    return joint in ("to", "에서", "부터", "이상") and high.value >= low.value and not changed


def _per(text: Utterance, amount: _Amount, floor: int) -> tuple[str | None, int, int]:
    """What the amount is for each of, and the span with those words. The last amount ended at `floor`."""
    start, end, units = amount.start, amount.end, set[str]()
    for _ in range(2):  # "per person per night"
        if after := _per_after(text, end):
            units.add(after[0])
            end = after[1]
        elif before := _per_before(text, start, floor):
            units.add(before[0])
            start = before[1]
    if not units and (total := text.after(end, _TOTAL_AFTER)):
        return TOTAL, start, total.end()
    if not units and (total := text.before(start, _TOTAL_BEFORE)) and total.start() >= floor:
        return TOTAL, total.start(), end
    return " per ".join(unit for unit in _PER if unit in units) or None, start, end


def _per_after(text: Utterance, end: int) -> tuple[str, int] | None:
    adverb = text.after(end, r" ?([a-z.]*[a-z])\b(?! (?:way|night|day|week|month|year|person))")
    if adverb and adverb[1] in _PER_ADVERBS:
        return _PER_ADVERBS[adverb[1]], adverb.end()
    follows = text.after(end, r"(?: (?:or so|max|tops))?,? ?\(?(?:(?:per|an?|(?:for )?each|every)[ -]|/ ?)")
    for per, (english, korean) in _PER.items():
        unit = text.after(follows.end(), rf"(?:{english})\b") if follows else None
        if not unit and text.korean:
            unit = text.after(end, rf"(?: ?정도)?[ ,(/]*(?:{korean})(?![^,.]{{0,8}}\d)")
        if unit:
            return per, unit.end()
    return None


def _per_before(text: Utterance, start: int, floor: int) -> tuple[str, int] | None:
    if not text.korean and "per" not in text.plain[max(0, start - 48) : start]:
        return None
    for per, (english, korean) in _PER.items():
        if text.korean:
            pattern = rf"(?:{korean})[은는]? ?(?:(?:예산|비용|경비)[은는이]?|약|한|최대|대략|[ :]){{0,8}}"
        else:
            pattern = rf"\bper[ -](?:{english})\b[^\d.;]{{0,16}}"
        if (lead := text.before(start, pattern)) and lead.start() >= floor:
            return per, lead.start()
    return None
