"""Joins a Rasa domain that is split over the YAML files of a folder."""

from __future__ import annotations

from pathlib import Path

from lineage.base.document import Element, Place
from lineage.base.parsing import yaml_documents
from lineage.base.textfiles import read_text
from lineage.errors import DefinitionError

_NAMED = ("slots", "forms", "responses", "templates")
_LISTED = ("intents", "entities", "actions", "e2e_actions")
_MOST_FILES = 2_000


def domain_files(folder: Path) -> list[Path]:
    """Of a whole project, only those of its domain."""
    if (folder / "domain").is_dir() and not (folder / "domain.yml").is_file():
        folder = folder / "domain"
    elif (folder / "domain.yml").is_file() and (folder / "config.yml").is_file():
        return [folder / "domain.yml"]
    files = (
        each for each in folder.rglob("*") if each.suffix.lower() in (".yml", ".yaml") and each.is_file()
    )
    return sorted(each for each in files if not any(p[0] == "." for p in each.relative_to(folder).parts))


def joined_domain(folder: Path, notes: list[str]) -> Element:
    """Of two definitions of one name, the first counts."""
    if len(files := domain_files(folder)) > _MOST_FILES:
        raise DefinitionError(f"{folder}: {len(files):,} files are past the limit of {_MOST_FILES:,}.")
    sections: dict[str, list[Element]] = {}
    for file in files:
        text = read_text(file, max_bytes=5_000_000, limit="5 MB", error=DefinitionError)
        for document in yaml_documents(text, str(file)):
            parts = document.value if isinstance(document.value, dict) else {}
            # Training data and settings may lie among the domain's files.
            for key, child in parts.items() if parts.keys() & {*_NAMED, *_LISTED} else ():
                sections.setdefault(key, []).append(child)
    if "forms" not in sections:
        raise DefinitionError(
            f"{folder}: a folder is read as a Rasa domain, but no YAML file in it has 'forms'."
        )
    return Element({key: _joined(key, parts, notes) for key, parts in sections.items()}, Place(str(folder)))


def _joined(key: str, parts: list[Element], notes: list[str]) -> Element:
    if key in _LISTED:
        return Element([item for part in parts for item in part.items()], parts[0].place)
    if key not in _NAMED or len(parts) == 1:
        return parts[0]
    entries: dict[str, Element] = {}
    for part in parts:
        for name, child in part.mapping(repr(key)).items() if part.value else ():
            if (first := entries.setdefault(name, child)).plain() != child.plain():
                notes.append(f"{child.place}: {name!r} is also defined at {first.place}, which is used.")
    return Element(entries, parts[0].place)
