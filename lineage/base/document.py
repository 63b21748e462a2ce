"""YAML, JSON and dicts as one kind of tree, in which every value knows its place and is still text.

The form decides what is a number or a flag, so `no`, `010` and `1.10` stay as they were typed.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from lineage.errors import DefinitionError, suggest

FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Place:
    file: str = "rules"
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, message: str) -> DefinitionError:
        return DefinitionError(f"{self}: {message}")


class Bare(str):
    """An unquoted value in YAML. What it means depends on the type that it is for."""


@dataclass(frozen=True)
class Element:
    value: str | list[Element] | dict[str, Element] | None
    place: Place
    """For a mapping's value, the place of its key."""
    size: int = 1
    depth: int = 0

    def error(self, message: str) -> DefinitionError:
        return self.place.error(message)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self._not("text", what)
        return self.value.strip()

    def flag(self, what: str) -> bool:
        if not isinstance(self.value, str) or self.value.lower() not in FLAGS:
            raise self._not("true or false", what)
        return FLAGS[self.value.lower()]

    def number(self, what: str) -> Decimal:
        try:
            number = Decimal(self.text(what))
        except InvalidOperation:
            raise self._not("a number, written like 1500 or 2.5", what) from None
        if not number.is_finite() or abs(number.adjusted()) > 30:
            raise self._not("a number of at most 30 digits", what)
        return number

    def items(self) -> list[Element]:
        """A list's items. A single value is a list of one."""
        return self.value if isinstance(self.value, list) else [] if self.value is None else [self]

    def plain(self) -> object:
        """The value as dicts, lists and text, without places."""
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        return [child.plain() for child in self.value] if isinstance(self.value, list) else self.value

    def mapping(self, what: str, keys: Collection[str] | None = None) -> dict[str, Element]:
        """The entries. With `keys`, any other key is an error and an entry with no value is left out."""
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self._not("a mapping of 'key: value'", what)
        if keys is None:
            return self.value
        for key, child in self.value.items():
            if key not in keys:
                # In YAML's braces a comma ends the value, and the rest of the sentence becomes a key.
                cut = child.value is None and " " in key
                hint = " Put quotes around text that has a comma." if cut else suggest(key, keys)
                raise child.error(f"{what} has no setting {key!r}.{hint}")
        return {key: child for key, child in self.value.items() if child.value is not None}

    def _not(self, expected: str, what: str) -> DefinitionError:
        if isinstance(self.value, list | dict):
            found = "a list" if isinstance(self.value, list) else "a mapping"
        else:
            found = "empty" if self.value is None else repr(self.value[:60])
        return self.error(f"{what} must be {expected}, but is {found}.")
