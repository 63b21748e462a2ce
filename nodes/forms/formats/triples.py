"""Turtle as triples in the order they are written. The only module that touches rdflib."""

from __future__ import annotations

import logging
import re
import traceback
import unicodedata
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lineage.base.document import Place
from lineage.base.extras import imported
from lineage.errors import DefinitionError


class Term(NamedTuple):
    kind: Literal["iri", "blank", "literal"]
    text: str
    language: str = ""

    @property
    def local_name(self) -> str:
        return self.text if self.kind == "literal" else re.split("[#/:]", self.text.rstrip("#/"))[-1]


Triple = tuple[Term, Term, Term]


def parse_turtle(text: str, path: Path) -> list[Triple]:
    """Only `text` is read: an IRI is a name, and is never fetched."""
    rdflib = imported("rdflib", "rdf", f"{path}: reading Turtle")
    triples: list[Triple] = []

    def term(node: Any) -> Term:
        if isinstance(node, rdflib.Literal):
            language = (node.language or "").lower().partition("-")[0]
            return Term("literal", unicodedata.normalize("NFC", str(node)).strip(), language)
        return Term("blank" if isinstance(node, rdflib.BNode) else "iri", str(node))

    class InOrder(rdflib.Graph):  # type: ignore[misc, name-defined]
        """A graph's own order changes from one process to the next."""

        def add(self, triple: Any) -> InOrder:
            triples.append((term(triple[0]), term(triple[1]), term(triple[2])))
            return self

    def quiet(record: logging.LogRecord) -> bool:
        return False

    # rdflib logs a traceback for each literal that does not fit its datatype.
    logging.getLogger("rdflib.term").addFilter(quiet)
    try:
        InOrder().parse(data=text + "\n", format="turtle", publicID=path.resolve().as_uri())
    except Exception as error:  # its parser raises all kinds, down to IndexError
        raise _syntax_error(error, text, path) from None
    finally:
        logging.getLogger("rdflib.term").removeFilter(quiet)
    return list(dict.fromkeys(triples))


def _syntax_error(error: Exception, text: str, path: Path) -> DefinitionError:
    # rdflib's own line count runs ahead when it backtracks, so the parser's offset is used.
    offset = getattr(error, "_i", None)
    if offset is None:
        frames = [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)]
        offset = next((each["i"] for each in reversed(frames) if {"argstr", "i"} <= each.keys()), -1)
    end = len(text.rstrip())
    line = text.count("\n", 0, end if offset < 0 else min(offset, end)) + 1
    if isinstance(error, RecursionError):
        cause = "it is nested too deeply"
    elif isinstance(error, IndexError):
        cause = "the file ends in the middle of a statement"
    else:
        cause = str(getattr(error, "_why", error)).split("\n")[0][:200].rstrip(".")
    if text.lstrip().startswith(("<?xml", "<rdf:RDF")):
        line, cause = 1, "it is RDF/XML. Save the ontology as Turtle"
    elif text.lstrip().startswith("```"):
        line, cause = 1, "remove the ``` lines around it"
    elif "\xa0" in text.split("\n")[line - 1]:
        cause += ". The line has a no-break space (U+00A0); type an ordinary one"
    return Place(str(path), line).error(f"this is not valid Turtle: {cause}.")
