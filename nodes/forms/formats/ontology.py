"""What an RDFS or OWL ontology says about its classes and properties."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from lineage.nodes.forms.formats.triples import Term, Triple

NAMESPACES = {
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf",
    "http://www.w3.org/2000/01/rdf-schema#": "rdfs",
    "http://www.w3.org/2001/XMLSchema#": "xsd",
    "http://www.w3.org/2002/07/owl#": "owl",
    "http://www.w3.org/2004/02/skos/core#": "skos",
    "http://www.w3.org/ns/shacl#": "sh",
    "http://schema.org/": "schema",
    "https://schema.org/": "schema",
}
_PROPERTY_KINDS = ("rdf:Property", "owl:ObjectProperty", "owl:DatatypeProperty")
_DOMAIN = ("rdfs:domain", "schema:domainIncludes")


def short(term: Term) -> str:
    """`rdfs:label` for a term of a well-known vocabulary; any other in full."""
    prefix = NAMESPACES.get(term.text.removesuffix(term.local_name))
    return f"{prefix}:{term.local_name}" if prefix else term.text


class Ontology:
    """Every answer is in the file's order."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        self.about: dict[Term, dict[str, list[Term]]] = {}
        self._subjects: dict[tuple[str, Term], list[Term]] = {}
        for subject, predicate, value in triples:
            self.about.setdefault(subject, {}).setdefault(short(predicate), []).append(value)
            self._subjects.setdefault((short(predicate), value), []).append(subject)
        self.domains = {
            subject: self._inherited(subject, *_DOMAIN)
            for subject, said in self.about.items()
            if subject.kind == "iri"
            and (
                said.keys() & {*_DOMAIN, "rdfs:range", "rdfs:subPropertyOf"}
                or any(short(kind) in _PROPERTY_KINDS for kind in said.get("rdf:type", ()))
            )
        }
        """Each property, with the classes that it is declared for."""
        owners = dict.fromkeys(each for classes in self.domains.values() for each in classes)
        self.classes = [each for each in _closure(owners, self.subclasses) if each.kind == "iri"]
        """Those that have a property, their own or inherited."""

    def values(self, subject: Term, *predicates: str) -> list[Term]:
        said = self.about.get(subject, {})
        return [value for predicate in predicates for value in said.get(predicate, ())]

    def items(self, subject: Term, predicate: str) -> list[Term]:
        """The members of the lists that `predicate` points to."""
        cells = _closure(self.values(subject, predicate), lambda cell: self.values(cell, "rdf:rest"))
        return [item for cell in cells for item in self.values(cell, "rdf:first")]

    def subclasses(self, of: Term) -> list[Term]:
        return self._subjects.get(("rdfs:subClassOf", of), [])

    def ancestors(self, of: Term) -> list[Term]:
        """The class itself and all above it, restrictions included."""
        return _closure(
            [of],
            lambda each: [
                *self.values(each, "rdfs:subClassOf", "owl:equivalentClass"),
                *self.items(each, "owl:intersectionOf"),
            ],
        )

    def properties(self, of: Term) -> list[Term]:
        ancestors = set(self.ancestors(of))
        return [each for each, classes in self.domains.items() if not ancestors.isdisjoint(classes)]

    def ranges(self, of: Term) -> list[Term]:
        return self._inherited(of, "rdfs:range", "schema:rangeIncludes")

    def members(self, of: Term) -> list[Term]:
        """What an enumerated class consists of: its `owl:oneOf`, else its instances, else its subclasses."""
        same = [of, *self.values(of, "owl:equivalentClass")]
        if listed := [item for each in same for item in self.items(each, "owl:oneOf")]:
            return listed
        # Instances of a class that has properties are data, not choices.
        if of in self.classes or short(of) != of.text:
            return []
        family = _closure([of], self.subclasses)
        instances = [each for kind in family for each in self._subjects.get(("rdf:type", kind), ())]
        return [each for each in dict.fromkeys(instances or family[1:]) if each.kind == "iri"]

    def _inherited(self, of: Term, *predicates: str) -> list[Term]:
        """The property's own values, else its nearest superproperty's. A union gives its members."""
        for each in _closure([of], lambda below: self.values(below, "rdfs:subPropertyOf")):
            if found := self.values(each, *predicates):
                return [part for value in found for part in self.items(value, "owl:unionOf") or [value]]
        return []


def _closure(start: Iterable[Term], step: Callable[[Term], Iterable[Term]]) -> list[Term]:
    found = list(dict.fromkeys(start))
    seen = set(found)
    for term in found:
        new = [each for each in dict.fromkeys(step(term)) if each not in seen]
        seen.update(new)
        found += new
    return found
