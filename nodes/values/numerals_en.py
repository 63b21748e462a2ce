"""English numbers: words, digits and mixtures such as "2.5 million"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from lineage.nodes.values.numerals import LITERAL, Numeral, Tally, literal_value
from lineage.nodes.values.text import Text
from lineage.nodes.values.types import Kind


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


_CARDINALS = {
    **_numbered("zero one two three four five six seven eight nine ten eleven twelve", 0),
    **_numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13),
    **_numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
}
_ORDINALS = {
    **_numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1),
    **_numbered("thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth", 13),
    "thirtieth": 30,
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
_SCALES |= {"billion": 10**9, "trillion": 10**12}
_ABBREVIATIONS = {"k": 10**3, "grand": 10**3, "bn": 10**9, "b": 10**9, "t": 10**12}
_ABBREVIATIONS |= dict.fromkeys(("m", "mm", "mn", "mil", "mln"), 10**6)
_FRACTIONS = {"½": "0.5", "¼": "0.25", "¾": "0.75", "1/2": "0.5", "1/4": "0.25", "3/4": "0.75"}

_TOKEN = re.compile(rf"{LITERAL}|[a-z]+|[½¼¾]")
_FRACTION = r"[ -]and[ -](?:an?[ -]|one[ -])?(half|quarter)\b| ?([½¼¾])| (1/2|1/4|3/4)(?![\d/])"
_A_MONTH = r" (?:of|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ONE_OF_A_SCALE = rf"(?:(half|quarter)(?: of)?(?: a)?|a) (?=(?:{'|'.join(_SCALES)}|grand)\b)"


def numerals(text: Text, kind: Kind) -> Iterator[Numeral]:
    """The numbers in `text` that are not yet plain digits."""
    done = 0
    for token in _TOKEN.finditer(text.plain):
        word, start = token[0], token.start()
        known = word in _CARDINALS or word in _ORDINALS or word in _SCALES or word in ("a", "half", "quarter")
        if start < done or (word.isalpha() and not known):
            continue
        numeral = _read(text, start, kind)
        if numeral is None:
            continue
        done = numeral.end
        vague = word in _SCALES and text.before(start, r"\b(?:few|several|many|some|couple(?: of)?) ")
        if not vague and not re.fullmatch(r"\d+(?:\.\d+)?", text.plain[start:done]):
            yield numeral


def _read(text: Text, start: int, kind: Kind) -> Numeral | None:
    tally, position = Tally(), start
    best = at_last_scale = None
    if article := text.after(start, _ONE_OF_A_SCALE):
        tally.add(Decimal({"half": "0.5", "quarter": "0.25", None: "1"}[article[1]]))
        position = article.end()
    joint = ""
    while token := _TOKEN.match(text.plain, position):
        word, end = token[0], token.end()
        if scale := _SCALES.get(word.removesuffix("s") if tally else word):
            if "and" in joint or not tally.multiply(scale):
                # "one hundred and two hundred": the last words begin another number.
                return at_last_scale or best
            best = at_last_scale = Numeral(start, end, tally.value, tally.scales)
            if rest := _after_scale(text, best):
                return rest
        elif word in _ABBREVIATIONS:
            if tally and not at_last_scale and _abbreviates(text, token, joint, kind):
                tally.multiply(_ABBREVIATIONS[word])
                return Numeral(start, end, tally.value, tally.scales)
            break
        elif word in _ORDINALS:
            if _is_ordinal(text, token, tally) and tally.add(_ORDINALS[word]):
                return Numeral(start, end, tally.value, suffix="th")
            break
        elif word in _CARDINALS or not word.isalpha():
            value, end = _coefficient(text, token)
            spelled = word in _CARDINALS
            if (tally and not spelled and not at_last_scale) or not tally.add(
                value, room=10 if spelled and value >= 20 and value % 10 == 0 else 0
            ):
                break
            # In "2 thousand 3 people" the 3 stands alone, unless a scale comes after it.
            if spelled or not at_last_scale or "and" in joint:
                best = Numeral(start, end, tally.value)
        else:
            break
        gap = text.after(end, r",? and |[ -]|,(?<=[dn],) |" if best is at_last_scale else r"[ -]?")
        joint = gap[0] if gap else ""
        position = end + len(joint)
    return best


def _after_scale(text: Text, whole: Numeral) -> Numeral | None:
    """The close of "a million and a half" or "two hundred point five"."""
    if half := text.after(whole.end, r" and a half\b"):
        return Numeral(whole.start, half.end(), whole.value + Decimal(whole.scales[0]) / 2)
    fraction, end = _decimals(text, whole.end)
    return Numeral(whole.start, end, whole.value + fraction) if fraction else None


def _coefficient(text: Text, token: re.Match[str]) -> tuple[Decimal, int]:
    """The token's value with any "point five" or "and a half", and where that ends."""
    word, end = token[0], token.end()
    if word in _FRACTIONS:
        return Decimal(_FRACTIONS[word]), end
    value = Decimal(_CARDINALS[word]) if word in _CARDINALS else literal_value(word)
    if part := text.after(end, _FRACTION):
        written = {"half": "½", "quarter": "¼"}.get(part[1]) or part[2] or part[3]
        return value + Decimal(_FRACTIONS[written]), part.end()
    fraction, end = _decimals(text, end)
    return value + fraction, end


def _decimals(text: Text, end: int) -> tuple[Decimal, int]:
    if text.plain.startswith(" point ", end):
        digit = "|".join(word for word, number in _CARDINALS.items() if number < 100)
        if decimals := text.after(end, rf" point((?:[ -](?:{digit}|oh)\b){{1,12}})"):
            words = re.findall(r"\w+", decimals[1])
            digits = re.sub(r"(?<=\d)0 (?=[1-9])| ", "", " ".join(str(_CARDINALS.get(w, 0)) for w in words))
            return Decimal(f"0.{digits}"), decimals.end()
    return Decimal(0), end


def _is_ordinal(text: Text, token: re.Match[str], tally: Tally) -> bool:
    if token[0] != "second":
        return True
    if tally:
        return (tally.value == 20 and not text.noun_follows(token.end())) or bool(
            text.after(token.end(), _A_MONTH)
        )
    return not text.before(token.start(), r"(?:\d|\b(?:a|per|one|five|ten|[a-z]+ty|[a-z]+teen))[ -]?")


def _abbreviates(text: Text, token: re.Match[str], joint: str, kind: Kind) -> bool:
    """Whether a short word after a number is a scale: "10m" may be metres or minutes, "2b" a seat."""
    word = token[0]
    if kind in ("date", "time", "duration") or joint == "-" or text.after(token.end(), r"[\d-]\w*[a-z]{2}"):
        return False
    if word == "grand":
        return not text.noun_follows(token.end()) or bool(text.after(token.end(), " (?:dollars|bucks|usd)"))
    if word in ("m", "mm", "b", "t"):
        return kind == "money" or (word == "m" and text.typed(*token.span()) == "M")
    return True
