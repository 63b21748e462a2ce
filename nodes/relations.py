"""How a value that was not said follows from the facts: the reverse of `arithmetic`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from itertools import product

from lineage.nodes.arithmetic import adjust, inherit, scale
from lineage.nodes.entries import Action
from lineage.nodes.forms import Slot
from lineage.nodes.values import Duration, Money, Scalar, Value

_FACTORS = tuple(map(Decimal, ("0.5", "2", "3", "0.25")))
_UNSPOKEN_STEPS = (Duration(length=timedelta(days=1)), Duration(length=timedelta(days=7)))
_MOST_TERMS = 12

Relation = tuple[Action, Value | None, str | None]
"""A command's action, value and source."""


def relation(slot: Slot, value: Scalar, facts: Mapping[str, Value], step: Scalar | None) -> Relation | None:
    """The one way in which a fact gives the value. `step` is the difference, if one was said."""
    if slot.many or slot.type in ("int", "number"):
        return None  # small numbers are too often related by chance
    ways = [
        (action, change, None if name == slot.name else name)
        for name, fact in facts.items()
        if type(fact) is type(value)
        for action, change, result in _derivations(fact, step)
        if _same(result, value) and (name != slot.name or action != "copy")
    ]
    copies = [way for way in ways if way[0] == "copy"]
    return copies[0] if copies else ways[0] if len(ways) == 1 else None


def _derivations(fact: Value, step: Scalar | None) -> Iterator[tuple[Action, Value | None, Value | None]]:
    if step is None:
        yield "copy", None, fact
        yield from (("scale", factor, scale(fact, factor)) for factor in _FACTORS)
    for each in (step,) if step is not None else _UNSPOKEN_STEPS if isinstance(fact, date) else ():
        yield "increase", each, adjust(fact, each, 1)
        yield "decrease", each, adjust(fact, each, -1)


def _same(result: Value | None, value: Scalar) -> bool:
    if isinstance(result, str):
        return result.casefold() == str(value).casefold()
    return result is not None and inherit(result, result) == inherit(value, result)


def computable(amount: Decimal, said: Iterable[object], facts: Iterable[object]) -> bool:
    """Whether one step of arithmetic gives the amount, from the numbers that were said and the facts."""
    spoken, known = list(dict.fromkeys(_numbers(said))), _numbers(facts)
    if spoken and amount in (sum(spoken), sum(spoken) + 1):  # the speaker may be one of a party
        return True
    if any(amount == each * factor for each in (*spoken, *known) for factor in (Decimal(1), *_FACTORS)):
        return True
    for one, other in product((*spoken, *known), spoken):
        results = [one + other, one - other, one * other, one / (other or 1)]
        results += [one * percent / 100 for percent in (other, 100 + other, 100 - other)]
        if any(abs(amount - each) < Decimal("0.01") for each in results):
            return True
    return False


def _numbers(values: Iterable[object]) -> list[Decimal]:
    amounts = (each.amount if isinstance(each, Money) else each for each in values)
    return [Decimal(each) for each in amounts if type(each) is int or isinstance(each, Decimal)][:_MOST_TERMS]


def amends(held: Value | None, text: str, said: str) -> bool:
    """Whether the text is mostly the held one, and what is new in it was said: "it ends in 0134"."""
    if not isinstance(held, str) or held == text:
        return False
    old, new, said = (re.sub(r"[\W_]", "", each.casefold()) for each in (held, text, said))
    head = _in_common(old, new)
    tail = _in_common(old[head:][::-1], new[head:][::-1])
    return 2 * (head + tail) >= len(old) and new[head : len(new) - tail] in said


def _in_common(one: str, other: str) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
