"""From a code object to a summary of it, by way of its source if that is provably the running code."""

import __future__

import ast
import linecache
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any
from weakref import ref

from lineage.base.collector import collector_paused
from lineage.codehash.bytecode import bytecode_digest, code_parameters, statements_of
from lineage.codehash.syntax import Definition, syntax_digest
from lineage.codehash.uses import Use, UseFinder

_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag
_Compiled = dict[str, dict[int, list[CodeType]]]  # by qualified name, then first line
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(slots=True)
class Summary:
    """All that the hash needs of a code object."""

    digest: str
    parameters: list[str]
    uses: list[Use]
    attributes: set[str]


_summaries: dict[int, tuple[Summary, object]] = {}


class Sources:
    """The files read in one pass. Summaries outlive it, for as long as their code objects do."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def summary(self, code: CodeType) -> Summary:
        key = id(code)
        if key not in _summaries:
            forget = _summaries.pop
            _summaries[key] = self._summarise(code), ref(code, lambda _: forget(key, None))
        return _summaries[key][0]

    def _summarise(self, code: CodeType) -> Summary:
        if code.co_filename not in self._texts:
            self._texts[code.co_filename] = _read(code.co_filename)
        if text := self._texts[code.co_filename]:
            with suppress(RecursionError):
                file = _parsed(text, code.co_flags & _LAZY_ANNOTATIONS)
                if summary := file and file.summary_of(code):
                    return summary
        return _summary(code, bytecode_digest(code), statements_of(code))


def _summary(code: CodeType, digest: str, body: Any) -> Summary:
    parameters = code_parameters(code)
    finder = UseFinder(parameters, _enclosing_class(code.co_qualname))
    uses = finder.find(body)
    return Summary(digest, parameters, uses, finder.attributes)


def _enclosing_class(qualified_name: str) -> str:
    names = qualified_name.split(".")
    for index in range(len(names) - 2, -1, -1):
        if "<locals>" not in names[index : index + 2]:
            return names[index]
    return ""


def _read(filename: str) -> str:
    try:
        with tokenize.open(filename) as file:
            return file.read()
    except (OSError, SyntaxError, ValueError):
        return "".join(linecache.getlines(filename))  # where notebooks keep their cells


@lru_cache(maxsize=32)
def _parsed(text: str, flags: int) -> "_File | None":
    try:
        with collector_paused():  # a tree is many small objects and no garbage
            return _File(text, flags)
    except (SyntaxError, ValueError):
        return None


def _compile(source: Any, flags: int) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user saw these on import
        return compile(source, "<source>", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


class _File:
    """A text compiled afresh. A definition is trusted only if it compiles to the code that is running."""

    def __init__(self, text: str, flags: int) -> None:
        self._text, self._flags = text, flags
        self._compiled = _by_name([_compile(text, flags)])
        self._compiled_apart: _Compiled | None = None
        self._lambdas: dict[int, list[ast.Lambda]] | None = None
        # A definition gives way to its summary: trees that stay around slow every garbage collection.
        self._definitions: dict[tuple[str, int], Definition | Summary] = dict(_definitions(self._tree()))

    def summary_of(self, code: CodeType) -> Summary | None:
        twin = _twin(code, self._compiled) or _twin(code, self._apart())
        if twin is None:
            return None
        place = twin.co_name, twin.co_firstlineno
        found = self._lambda(twin) if twin.co_name == "<lambda>" else self._definitions.get(place)
        if isinstance(found, ast.AST):
            found = _summary(code, syntax_digest(found), found.body)
            if place in self._definitions:
                self._definitions[place] = found
        return found

    def _tree(self) -> Any:
        return _compile(self._text, self._flags | ast.PyCF_ONLY_AST)

    def _apart(self) -> _Compiled:
        """A notebook compiles each statement alone, which gives slightly different instructions."""
        if self._compiled_apart is None:
            modules = [ast.Module([statement], []) for statement in self._tree().body]
            self._compiled_apart = _by_name([_compile(module, self._flags) for module in modules])
        return self._compiled_apart

    def _lambda(self, code: CodeType) -> ast.Lambda | None:
        if self._lambdas is None:
            self._lambdas = {}
            for node in ast.walk(self._tree()):
                if isinstance(node, ast.Lambda):
                    self._lambdas.setdefault(node.lineno, []).append(node)
        candidates = self._lambdas.get(code.co_firstlineno, [])
        if len(candidates) == 1:
            return candidates[0]
        starts = [(line, start) for line, _, start, end in code.co_positions() if line and start and end]
        if not starts or not (code.co_names or code.co_freevars):
            # A constant body may have no position. It needs no surroundings, so each can be compiled alone.
            wanted = bytecode_digest(code)
            return next((node for node in candidates if self._digest_alone(node) == wanted), None)
        last = max(starts)
        around: list[Any] = [node for node in candidates if _holds(node.body, last)]
        # An outer lambda's instructions never start inside an inner one's body, so the innermost is meant.
        return max(around, key=lambda node: node.col_offset, default=None)

    def _digest_alone(self, node: ast.Lambda) -> str:
        module = _compile(ast.Module([ast.copy_location(ast.Expr(node), node)], []), self._flags)
        return bytecode_digest([code for code in module.co_consts if type(code) is CodeType][-1])


def _holds(node: Any, position: tuple[int, int]) -> bool:
    return bool((node.lineno, node.col_offset) <= position < (node.end_lineno, node.end_col_offset))


def _definitions(tree: ast.Module) -> Iterator[tuple[tuple[str, int], Definition]]:
    pending: list[Any] = list(tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield (node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno), node
            pending += node.body
        elif hasattr(node, "body") or hasattr(node, "cases"):
            for block in _BLOCKS:
                pending += getattr(node, block, ())


def _by_name(pending: list[CodeType]) -> _Compiled:
    found: _Compiled = {}
    while pending:
        code = pending.pop()
        found.setdefault(code.co_qualname, {}).setdefault(code.co_firstlineno, []).append(code)
        pending += [constant for constant in code.co_consts if type(constant) is CodeType]
    return found


def _twin(code: CodeType, compiled: _Compiled) -> CodeType | None:
    by_line = compiled.get(code.co_qualname, {})
    for other in by_line.get(code.co_firstlineno, ()):
        if other == code:
            return other
    # Lines may have moved since the import, as when a comment was added.
    digest = bytecode_digest(code)
    namesakes = (other for line in by_line.values() for other in line)
    return next((other for other in namesakes if bytecode_digest(other) == digest), None)
