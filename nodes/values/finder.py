"""The one door to the readers."""

from collections.abc import Iterable
from datetime import datetime
from importlib import import_module
from typing import cast

from lineage.nodes.values.scanning import Hit, Utterance
from lineage.nodes.values.text import Text
from lineage.nodes.values.types import Found, Kind, Problem

# The module and function of each reader. A form pays to load only the kinds it has.
_READERS: dict[Kind, tuple[str, str]] = {
    "int": ("numbers", "read_ints"),
    "number": ("numbers", "read_numbers"),
    "money": ("money", "read_money"),
    "duration": ("durations", "read_durations"),
    "date": ("dates", "read_dates"),
    "time": ("times", "read_times"),
    "email": ("contacts", "read_emails"),
    "phone": ("contacts", "read_phones"),
    "place": ("places", "read_places"),
}


def find(kind: Kind, text: str, *, now: datetime, asked: bool = False) -> list[Found]:
    """Every value of `kind` in `text`, English or Korean, in order and without overlap.

    Relative dates count from the day that `now` has in its own zone. `asked` says that a value of this kind
    was just asked for, so looser readings count: a bare "500" is money, "3" is days, "15" is the 15th.
    Kinds are read apart, so the same words may be found as two kinds: "$20" is money and holds a number.
    """
    if kind not in _READERS:
        raise ValueError(f"no reader for {kind!r}; the kinds are {', '.join(_READERS)}")
    module, function = _READERS[kind]
    read = getattr(import_module(f"{__package__}.{module}"), function)
    hits: Iterable[Hit]
    if kind in ("email", "phone", "place"):
        folded = Text.fold(text)
        hits = read(folded, asked)
    else:
        folded = Utterance.read(text, kind, now, asked)
        hits = read(folded)
    found: list[Found] = []
    for hit in hits:
        start, end = folded.starts[hit.start], folded.ends[hit.end - 1]
        if not hit.reading or (found and start < found[-1].end):
            continue
        if isinstance(hit.reading, str):
            found.append(Found(kind, start, end, None, problem=cast(Problem, hit.reading)))
        else:
            value, *others = dict.fromkeys(hit.reading)
            found.append(Found(kind, start, end, value, tuple(others)))
    return found
