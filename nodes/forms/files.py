"""Picks the reader for a form's source, and checks the rules of whatever it reads."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lineage.errors import DefinitionError, suggest
from lineage.nodes.forms.document import Node, from_python, parse_json, parse_yaml
from lineage.nodes.forms.form import Form
from lineage.nodes.forms.form_rules import rules_of
from lineage.nodes.forms.native import read_form
from lineage.nodes.forms.sgd import is_schema, read_schema
from lineage.textfiles import read_text


def _read_document(root: Node, path: Path, name: str | None) -> Form:
    if is_schema(root):
        return read_schema(root, name)
    form = read_form(root, path.stem, path.parent)
    if name is not None and name != form.name:
        raise DefinitionError(f"{path}: there is no form {name!r}.{suggest(name, [form.name])}")
    return form


# A reader takes the file's text, its path, and the name of the form to pick.
_READERS: Mapping[str, Callable[[str, Path, str | None], Form]] = {
    ".yaml": lambda text, path, name: _read_document(parse_yaml(text, str(path)), path, name),
    ".yml": lambda text, path, name: _read_document(parse_yaml(text, str(path)), path, name),
    ".json": lambda text, path, name: _read_document(parse_json(text, str(path)), path, name),
}
SUFFIXES = tuple(_READERS)


def load_form(location: str | os.PathLike[str], name: str | None) -> Form:
    path = Path(location)
    text = read_text(path, max_bytes=5_000_000, limit="5 MB", error=DefinitionError)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise DefinitionError(f"{path}: a form file's name ends in one of {', '.join(SUFFIXES)}.")
    return _checked(reader(text, path, name))


def form_from_dict(data: Mapping[str, Any], source: str = "form") -> Form:
    return _checked(read_form(from_python(data, source), None, Path()))


def _checked(form: Form) -> Form:
    rules_of(form)
    return form
