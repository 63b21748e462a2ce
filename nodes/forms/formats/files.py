"""Picks the reader for a form's source, and checks the rules of whatever it reads."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lineage.base.document import Node
from lineage.base.parsing import from_python, parse_json, parse_yaml
from lineage.base.textfiles import read_text
from lineage.errors import DefinitionError, suggest
from lineage.nodes.forms.form import Form
from lineage.nodes.forms.form_rules import rules_of
from lineage.nodes.forms.formats.native import read_form
from lineage.nodes.forms.formats.rasa import is_domain, read_domain
from lineage.nodes.forms.formats.sgd import is_schema, read_schema


class FormWarning(UserWarning):
    """A file says more than a form can hold. `Form.notes` has the same list."""


def _read_document(root: Node, path: Path, name: str | None) -> Form:
    if is_schema(root):
        return read_schema(root, name)
    if is_domain(root):
        return read_domain(root, path, name)
    form = read_form(root, path.stem, path.parent)
    if name is not None and name != form.name:
        raise DefinitionError(f"{path}: there is no form {name!r}.{suggest(name, [form.name])}")
    return form


def _read_turtle(text: str, path: Path, name: str | None) -> Form:
    from lineage.nodes.forms.formats.rdfs import read_ontology

    return read_ontology(text, path, name)


# A reader takes the file's text, its path, and the name of the form to pick.
_READERS: Mapping[str, Callable[[str, Path, str | None], Form]] = {
    ".yaml": lambda text, path, name: _read_document(parse_yaml(text, str(path)), path, name),
    ".yml": lambda text, path, name: _read_document(parse_yaml(text, str(path)), path, name),
    ".json": lambda text, path, name: _read_document(parse_json(text, str(path)), path, name),
    ".ttl": _read_turtle,
}
SUFFIXES = tuple(_READERS)


def load_form(location: str | os.PathLike[str], name: str | None) -> Form:
    path = Path(location)
    text = read_text(path, max_bytes=5_000_000, limit="5 MB", error=DefinitionError)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise DefinitionError(f"{path}: a form file's name ends in one of {', '.join(SUFFIXES)}.")
    form = _checked(reader(text, path, name))
    if form.notes:
        listed = "".join(f"\n  {note}" for note in form.notes)
        warnings.warn(f"Not all of {path} could be carried over:{listed}", FormWarning, stacklevel=3)
    return form


def form_from_dict(data: Mapping[str, Any], source: str = "form") -> Form:
    return _checked(read_form(from_python(data, source), None, Path()))


def _checked(form: Form) -> Form:
    rules_of(form)
    return form
