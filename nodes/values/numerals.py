"""The arithmetic of written numbers, which English and Korean share."""

from dataclasses import dataclass
from decimal import Decimal

# Grouped or plain digits. Longer runs are identifiers, and stay as they are.
LITERAL = (
    r"(?<!\d)(?<!\d[.,:/])(?:[1-9]\d{0,2}(?:(?:,\d{3}){1,8}(?:\.\d{1,12})?"
    r"|(?:\.\d{3}){2,4}|(?: \d{3}){0,3} 000)"
    r"|\d{1,24}(?:\.\d{1,12})?|(?<![\w.])\.\d{1,12})(?![.,:/]?\d)"
)


@dataclass(frozen=True)
class Numeral:
    """A number at `start:end`. `scales` are what its last words multiply by: in 2백만, 만 and 백만."""

    start: int
    end: int
    value: Decimal
    scales: tuple[int, ...] = ()
    suffix: str = ""

    def digits(self) -> str:
        return f"{self.value.normalize():f}{self.suffix}"


def literal_value(literal: str) -> Decimal:
    if literal.count(".") > 1:
        literal = literal.replace(".", "")
    return Decimal(literal.replace(",", "").replace(" ", ""))


class Tally:
    """Adds up a number piece by piece, and refuses a piece that cannot continue it."""

    def __init__(self) -> None:
        # Each term with the room below it: three hundred leaves room for anything under 100.
        self._terms: list[tuple[Decimal, int]] = []
        self.scales: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self._terms)

    @property
    def value(self) -> Decimal:
        return sum((value for value, _ in self._terms), Decimal(0))

    def add(self, value: Decimal | int, room: int = 0) -> bool:
        if self._terms and not 0 < value < self._terms[-1][1]:
            return False
        self._terms.append((Decimal(value), room))
        self.scales = ()
        return True

    def multiply(self, scale: int) -> bool:
        kept = [term for term in self._terms if term[1] >= scale]
        taken = [value for value, room in self._terms if room < scale]
        product = sum(taken, Decimal(0)) * scale if taken else Decimal(scale)
        if kept and product >= kept[-1][1]:
            return False
        self._terms = [*kept, (product, scale)]
        self.scales = (scale, *(scale * earlier for earlier in self.scales if earlier < scale))
        return True
