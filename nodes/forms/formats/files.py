"""Picks the reader for a form's source."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lineage.base.parsing import from_python, parse_json, parse_yaml
from lineage.base.textfiles import read_text
from lineage.errors import DefinitionError, suggest
from lineage.nodes.forms.formats.json_schema import is_json_schema, read_json_schema
from lineage.nodes.forms.formats.native import read_form
from lineage.nodes.forms.formats.rasa import is_domain, read_domain
from lineage.nodes.forms.formats.rasa_folder import joined_domain
from lineage.nodes.forms.formats.sgd import is_schema, read_schema
from lineage.nodes.forms.spec import FormSpec

SUFFIXES = (".yaml", ".yml", ".json", ".ttl")


class FormWarning(UserWarning):
    """A file says more than a form can hold. `Form.notes` has the same list."""


def load_form(location: str | os.PathLike[str], name: str | None) -> FormSpec:
    path = Path(location)
    if os.path.isdir(path):
        notes: list[str] = []
        form = read_domain(joined_domain(path, notes), path, name)
        return replace(form, notes=(*notes, *form.notes))
    text = read_text(path, max_bytes=5_000_000, limit="5 MB", error=DefinitionError)
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise DefinitionError(f"{path}: a form file's name ends in one of {', '.join(SUFFIXES)}.")
    if suffix == ".ttl":
        from lineage.nodes.forms.formats.rdfs import read_ontology

        return read_ontology(text, path, name)
    root = (parse_json if suffix == ".json" else parse_yaml)(text, str(path))
    if is_json_schema(root):
        return read_json_schema(root, path.stem.removesuffix(".schema"), name)
    if is_schema(root):
        return read_schema(root, name)
    if is_domain(root):
        return read_domain(root, path, name)
    form = read_form(root, path.stem, path.parent)
    if name is not None and name != form.name:
        raise DefinitionError(f"{path}: there is no form {name!r}.{suggest(name, [form.name])}")
    return form


def warn_of_notes(form: FormSpec, path: str | os.PathLike[str]) -> None:
    if form.notes:
        listed = "".join(f"\n  {note}" for note in form.notes)
        warnings.warn(f"Not all of {Path(path)} could be carried over:{listed}", FormWarning, stacklevel=3)


def form_from_dict(data: Mapping[str, Any], source: str = "form") -> FormSpec:
    root = from_python(data, source)
    return read_json_schema(root, source, None) if is_json_schema(root) else read_form(root, None, Path())
