"""Reads `.dl` text. pyrewire's own parser gives no line numbers, and never sees a user's text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from lineage.base.document import Place
from lineage.errors import DefinitionError, suggest
from lineage.rules.syntax import (
    INT_MAX,
    Aggregate,
    Arithmetic,
    Atom,
    Clause,
    ColumnType,
    Comparison,
    Declaration,
    Program,
    Rule,
    Term,
    Variable,
)

T = TypeVar("T")

MAX_BYTES = 5_000_000
_MAX_OPERATORS = 100
_AGGREGATES = ("count", "sum", "min", "max")
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_TYPES: Mapping[str, ColumnType] = {
    "symbol": "symbol",
    "string": "symbol",
    "int64": "int64",
    "int32": "int64",
    "number": "int64",
}
_TOKEN = re.compile(
    r"""(?P<skip>\s+|(?://|\#)[^\n]*|/\*[\s\S]*?\*/)
    |(?P<string>"(?:[^"\\\n]|\\.)*")
    |(?P<fraction>[0-9]+\.[0-9]+)
    |(?P<integer>[0-9]+(?:_[0-9]+)*)
    |(?P<directive>\.(?:decl|input|output)\b)
    |(?P<word>[^\W\d]\w*)
    |(?P<mark>:-|!=|<=|>=|==|/(?!\*)|[-+*%(),.:!<>=])
    |(?P<stray>.)""",
    re.VERBOSE,
)
_STRAY_HINTS = {
    '"': "this text has no closing quote on its line.",
    "/": "this comment is never closed.",
    ";": "there is no 'or' in a body. Write one rule for each alternative.",
    **dict.fromkeys("'‘’“”", 'text goes between straight double quotes, as in "yes".'),
    **dict.fromkeys("~\\¬", "negation is written with '!', as in !present(R, \"day\", _)."),
}
_ESCAPES = {'"': '"', "\\": "\\", "n": "\n", "t": "\t"}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    line: int


def parse(text: str, start: Place, given: Mapping[str, Declaration] | None = None) -> Program:
    """The program in `text`, which begins at `start`. `given` relations are declared already."""
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise DefinitionError(f"{start.file}: the rules are larger than the limit of 5 MB.")
    return _Parser(text, start, given or {}).program()


def _tokens(text: str, start: Place) -> Iterator[_Token]:
    line = last_line = start.line
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup or "", match.group()
        if kind == "stray":
            raise Place(start.file, line).error(_STRAY_HINTS.get(word, f"{word!r} means nothing here."))
        if kind == "fraction":
            hint = "Amounts of numbers and money are in hundredths."
            raise Place(start.file, line).error(f"rules have only whole numbers, not {word}. {hint}")
        if kind == "skip":
            line += word.count("\n")
        else:
            yield _Token(kind, "=" if word == "==" else word, match.start(), line)
            last_line = line
    yield _Token("end", "", len(text), last_line)


class _Parser:
    def __init__(self, text: str, start: Place, given: Mapping[str, Declaration]) -> None:
        self._text = text
        self._file = start.file
        self._tokens = list(_tokens(text, start))
        self._position = 0
        self._operators = 0
        self._declarations = dict(given)

    def program(self) -> Program:
        rules = []
        while self._next.kind != "end":
            if self._accept(".decl"):
                self._declare()
            elif self._accept(".input", ".output"):
                # Hosts pass the facts in and ask for the results, so these have nothing to add.
                self._word("a relation's name")
                if self._next.text == "(":
                    raise self._place.error("rules cannot read or write files.")
            else:
                rules.append(self._rule())
        return Program(self._declarations, tuple(rules))

    @property
    def _next(self) -> _Token:
        return self._tokens[self._position]

    @property
    def _place(self) -> Place:
        return Place(self._file, self._next.line)

    def _accept(self, *texts: str) -> str | None:
        if (text := self._next.text) not in texts:
            return None
        self._position += 1
        return text

    def _expected(self, what: str) -> DefinitionError:
        found = "the end of the rules" if self._next.kind == "end" else repr(self._next.text[:40])
        return self._place.error(f"expected {what}, found {found}.")

    def _word(self, what: str) -> str:
        if self._next.kind != "word":
            raise self._expected(what)
        self._position += 1
        return self._tokens[self._position - 1].text

    def _expect(self, text: str, what: str) -> None:
        if not self._accept(text):
            raise self._expected(what)

    def _separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self._accept(","):
            items.append(item())
        return items

    def _in_brackets(self, item: Callable[[], T]) -> list[T]:
        self._expect("(", "'('")
        items = self._separated(item)
        self._expect(")", "',' or ')'")
        return items

    def _declare(self) -> None:
        place, name = self._place, self._word("a relation's name")
        columns, types = zip(*self._in_brackets(self._column), strict=True)
        earlier = self._declarations.setdefault(name, Declaration(name, columns, types, place))
        if earlier.types != types:
            raise place.error(f"{name!r} is declared already, as {earlier}.")

    def _column(self) -> tuple[str, ColumnType]:
        name = self._word("a column's name")
        self._expect(":", f"the column's type, as in '{name}: symbol'")
        place, kind = self._place, self._word("'symbol' or 'int64'")
        if kind not in _TYPES:
            raise place.error(f"{kind!r} is not a column type.{suggest(kind, ('symbol', 'int64'))}")
        return name, _TYPES[kind]

    def _rule(self) -> Rule:
        start, self._operators = self._next.start, 0
        head = self._atom()
        body = self._separated(self._clause) if self._accept(":-") else []
        last = self._tokens[self._position - 1]
        if self._next.text != "." and self._next.line > last.line:
            raise Place(self._file, last.line).error("expected ',' or '.' at the end of this line.")
        end = self._next.start + 1
        self._expect(".", "',' or '.'" if body else "':-' or '.'")
        return Rule(head, tuple(body), self._text[start:end])

    def _atom(self, negated: bool = False) -> Atom:
        place, name = self._place, self._word("a relation's name")
        return Atom(name, tuple(self._in_brackets(self._sum)), negated, place)

    def _clause(self) -> Clause:
        if self._accept("!"):
            return self._atom(negated=True)
        if self._next.kind == "word" and self._tokens[self._position + 1].text == "(":
            return self._atom()
        if self._next.text == "not":
            raise self._place.error(_STRAY_HINTS["~"])
        place, left = self._place, self._sum()
        if not (operator := self._accept(*_COMPARISONS)):
            raise self._expected(f"a comparison ({' '.join(_COMPARISONS)})")
        return Comparison(operator, left, self._sum(), place)

    def _operator(self, *texts: str) -> str | None:
        if text := self._accept(*texts):
            self._operators += 1
            if self._operators > _MAX_OPERATORS:
                raise self._place.error(f"the rule is past the limit of {_MAX_OPERATORS} operations.")
        return text

    def _sum(self) -> Term:
        term = self._product()
        while operator := self._operator("+", "-"):
            term = Arithmetic(operator, term, self._product())
        return term

    def _product(self) -> Term:
        term = self._factor()
        while operator := self._operator("*", "/", "%"):
            term = Arithmetic(operator, term, self._factor())
        return term

    def _factor(self) -> Term:
        if self._operator("-"):
            term = self._factor()
            return -term if isinstance(term, int) else Arithmetic("-", 0, term)
        if self._operator("("):
            term = self._sum()
            self._expect(")", "')'")
            return term
        if self._next.kind in ("string", "integer"):
            return self._constant()
        place, name = self._place, self._word('a variable, a number or "text"')
        if self._next.text != "(":
            return Variable(name)
        if name not in _AGGREGATES:
            raise place.error(f"there is no function {name!r}.{suggest(name, _AGGREGATES)}")
        over, *others = self._in_brackets(lambda: self._word("a variable"))
        if others:
            raise place.error(f"{name} takes one variable.")
        return Aggregate(name, Variable(over))

    def _constant(self) -> Term:
        token, place = self._next, self._place
        self._position += 1
        if token.kind == "integer":
            if len(token.text) > 40 or int(token.text) > INT_MAX:
                raise place.error(f"{token.text[:40]} does not fit in 64 bits.")
            return int(token.text)

        def unescape(match: re.Match[str]) -> str:
            if match[1] not in _ESCAPES:
                raise place.error(f"{match[0]} is not an escape. Write \\\\ for a backslash.")
            return _ESCAPES[match[1]]

        return re.sub(r"\\(.)", unescape, token.text[1:-1])
