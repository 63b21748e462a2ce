"""The digest of a syntax tree, the same on every Python version."""

import ast
import inspect
from typing import Any

from lineage.base.hashing import tagged_hash

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_NOT_MEANING = ("ctx", "kind", "type_comment")
_DOCUMENTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FIELDS: dict[type, tuple[str, ...]] = {}


def clean_doc(text: str) -> str:
    """A docstring without its indentation, which is formatting, and which Python 3.13 strips."""
    return inspect.cleandoc("\n".join(line.rstrip() for line in text.split("\n")))


def constant_text(value: Any) -> str:
    if isinstance(value, str):  # not repr, which follows the Unicode version
        return f"s{len(value)}:{value}"
    return hex(value) if type(value) is int else repr(value)


def syntax_digest(function: Definition) -> str:
    """Covers parameters and body. Decorators, defaults and annotations count as the values they gave."""
    taken = function.args
    out = [
        type(function).__name__,
        *[parameter.arg for parameter in taken.posonlyargs],
        "/",
        *[parameter.arg for parameter in taken.args],
        "*" + (taken.vararg.arg if taken.vararg else ""),
        *[parameter.arg for parameter in taken.kwonlyargs],
        "**" + (taken.kwarg.arg if taken.kwarg else ""),
    ]
    _clean_docstring(function)
    pending: list[Any] = [function.body]
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is ast.Name:
            out.append("$" + node.id)
        elif kind is ast.Constant:
            out.append("=" + constant_text(node.value))
        elif kind is list:
            out.append(f"[{len(node)}")
            pending += node
        elif kind is ast.JoinedStr:
            out.append("f")
            pending.append(_pieces(node))
        elif isinstance(node, ast.AST):
            if kind not in _FIELDS:
                _FIELDS[kind] = tuple(name for name in node._fields if name not in _NOT_MEANING)
            if kind in _DOCUMENTED:
                _clean_docstring(node)
            elif isinstance(node, ast.FormattedValue) and isinstance(node.format_spec, ast.Constant):
                node.format_spec = ast.JoinedStr([node.format_spec])
            label = kind.__name__
            for name in _FIELDS[kind]:
                # Empty fields are dropped: new Python versions add them.
                if child := getattr(node, name, None):
                    label += "," + name
                    pending.append(child)
            out.append(label)
        else:
            out.append(constant_text(node))
    return tagged_hash("syntax", " ".join(out))


def _clean_docstring(node: Any) -> None:
    first = node.body[0] if type(node.body) is list else None
    if type(first) is ast.Expr and type(first.value) is ast.Constant and type(first.value.value) is str:
        first.value.value = clean_doc(first.value.value)


def _pieces(text: ast.JoinedStr) -> list[ast.expr]:
    """Versions cut an f-string's literal text in different places."""
    pieces: list[Any] = []
    for piece in text.values:
        if not isinstance(piece, ast.Constant):
            pieces.append(piece)
        elif pieces and isinstance(pieces[-1], ast.Constant):
            pieces[-1] = ast.Constant(f"{pieces[-1].value!s}{piece.value!s}")
        elif piece.value:
            pieces.append(piece)
    return pieces
