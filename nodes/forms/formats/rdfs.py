"""Reads an RDFS ontology in Turtle: classes become tasks, and their properties slots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from lineage.base.document import Element, Place
from lineage.errors import DefinitionError, suggest
from lineage.nodes.forms.formats.native import check_slot_count
from lineage.nodes.forms.formats.ontology import Ontology, short
from lineage.nodes.forms.formats.triples import Term, parse_turtle
from lineage.nodes.forms.slot import Slot, SlotType
from lineage.nodes.forms.spec import FormSpec, Task


def _each(prefix: str, names: str, kind: SlotType) -> dict[str, SlotType]:
    return {f"{prefix}:{name}": kind for name in names.split()}


_BOUNDS: Mapping[str, tuple[int | None, int | None]] = {
    **dict.fromkeys(("xsd:nonNegativeInteger", "xsd:unsignedLong", "xsd:unsignedInt"), (0, None)),
    "xsd:unsignedShort": (0, 65_535),
    "xsd:unsignedByte": (0, 255),
    "xsd:positiveInteger": (1, None),
    "xsd:nonPositiveInteger": (None, 0),
    "xsd:negativeInteger": (None, -1),
}
_TYPES: Mapping[str, SlotType] = {
    **_each("xsd", "string normalizedString token language anyURI", "text"),
    **_each("xsd", "integer int long short byte gYear", "int"),
    **dict.fromkeys(_BOUNDS, "int"),
    **_each("xsd", "decimal double float", "number"),
    **_each("xsd", "duration dayTimeDuration yearMonthDuration", "duration"),
    **_each("xsd", "date dateTime dateTimeStamp", "date"),
    **dict.fromkeys(("rdfs:Literal", "rdf:langString", "rdf:PlainLiteral", "schema:Text"), "text"),
    **dict.fromkeys(("xsd:boolean", "schema:Boolean"), "bool"),
    **dict.fromkeys(("xsd:time", "schema:Time"), "time"),
    **_each("schema", "Date DateTime", "date"),
    **_each("schema", "Number Float", "number"),
    **_each("schema", "Place City Country", "place"),
    "schema:Integer": "int",
    "schema:Duration": "duration",
    "schema:MonetaryAmount": "money",
}
_LABELS = ("rdfs:label", "skos:prefLabel")
_LEAST = ("owl:minCardinality", "owl:minQualifiedCardinality", "owl:cardinality", "owl:qualifiedCardinality")
_MOST = ("owl:maxCardinality", "owl:maxQualifiedCardinality", *_LEAST[2:])
_UNDERSTOOD = {
    *(*_LABELS, "skos:altLabel", "rdfs:comment", "rdf:type", "rdfs:subClassOf", "rdfs:subPropertyOf"),
    *("rdfs:domain", "rdfs:range", "schema:domainIncludes", "schema:rangeIncludes", "rdfs:isDefinedBy"),
    *("owl:oneOf", "owl:equivalentClass", "owl:intersectionOf", "owl:onProperty", *_LEAST, *_MOST),
}


def read_ontology(text: str, path: Path, name: str | None) -> FormSpec:
    """The class called `name`, or else every class that is not just the value of a property."""
    return _Reader(Ontology(parse_turtle(text, path)), path).read(name)


class _Reader:
    def __init__(self, ontology: Ontology, path: Path) -> None:
        self._ontology, self._path = ontology, path
        self._notes: list[str] = []

    def read(self, name: str | None) -> FormSpec:
        ontology = self._ontology
        classes = self._by_name(self._picked(name), "classes")
        owned = {each: ontology.properties(each) for each in classes.values()}
        used = {each for listed in owned.values() for each in listed}
        check_slot_count(len(used), Place(str(self._path)))
        properties = self._by_name(filter(used.__contains__, ontology.domains), "properties")
        above = list(dict.fromkeys(each for kind in owned for each in ontology.ancestors(kind)))
        slots = {key: self._slot(each, above) for key, each in properties.items()}
        tasks = {key: self._task(each, owned[each]) for key, each in classes.items()}
        self._notes += self._left_out([*above, *properties.values()])
        only = next(iter(tasks.values())) if len(tasks) == 1 else Task(self._path.stem)
        notes = tuple(f"{self._path}: {note}" for note in dict.fromkeys(self._notes))
        return FormSpec(only.name, slots, tasks, description=only.description, notes=notes)

    def _picked(self, name: str | None) -> list[Term]:
        ontology, classes = self._ontology, self._ontology.classes
        if not classes:
            raise DefinitionError(
                f"{self._path}: no property has a class as its rdfs:domain, so there is no form."
            )
        if name is not None:
            if found := [each for each in classes if name in (each.text, each.local_name)]:
                return found
            hint = suggest(name, (each.local_name for each in classes))
            raise DefinitionError(f"{self._path}: there is no class {name!r} with properties.{hint}")
        # A class that is a property's value is no task, unless the property is its own.
        ranges = {
            each
            for key, owners in ontology.domains.items()
            for each in ontology.ranges(key)
            if each not in owners
        }
        picked = [each for each in classes if ranges.isdisjoint(ontology.ancestors(each))] or classes
        if parts := [each.local_name for each in classes if each not in picked]:
            self._notes.append(
                f"these classes are values of properties, so they are not tasks: {', '.join(parts)}."
            )
        return picked

    def _by_name(self, terms: Iterable[Term], what: str) -> dict[str, Term]:
        named: dict[str, Term] = {}
        for term in terms:
            if (other := named.setdefault(term.local_name, term)).text != term.text:
                raise DefinitionError(
                    f"{self._path}: the {what} <{other.text}> and <{term.text}> "
                    f"would both be called {term.local_name!r}. Rename one."
                )
        return named

    def _task(self, kind: Term, properties: list[Term]) -> Task:
        above = self._ontology.ancestors(kind)
        optional = [each for each in properties if max(self._counts(each, above, _LEAST), default=1) == 0]
        return Task(
            kind.local_name,
            self._description(kind),
            self._words(kind),
            required=tuple(each.local_name for each in properties if each not in optional),
            optional=tuple(each.local_name for each in optional),
            _iri=kind.text,
        )

    def _counts(self, of: Term, above: list[Term], predicates: tuple[str, ...]) -> list[int]:
        """The cardinalities that the restrictions among `above` give a property."""
        values = self._ontology.values
        found = [
            n for each in above if of in values(each, "owl:onProperty") for n in values(each, *predicates)
        ]
        return [int(self._number(each, f"a cardinality of {of.local_name!r}")) for each in found]

    def _number(self, term: Term, what: str) -> Decimal:
        return Element(term.text, Place(str(self._path))).number(what)

    def _slot(self, of: Term, above: list[Term]) -> Slot:
        slot, labels = self._typed(of), self._labels(of)
        most = max(self._counts(of, above, (*_MOST, *_LEAST)), default=1)
        if most > 1:
            self._notes.append(f"{slot.name!r} takes a list, whose length is not checked.")
        return replace(
            slot,
            labels=labels,
            words=tuple(word for word in self._words(of) if word not in labels.values()),
            description=self._description(of),
            many=most > 1 and slot.type != "bool",
            required=max(self._counts(of, above, _LEAST), default=1) > 0,
            _iri=of.text,
        )

    def _typed(self, of: Term) -> Slot:
        name, ranges = of.local_name, self._ontology.ranges(of)
        enumerated = [self._ontology.members(each) for each in ranges]
        if ranges and all(enumerated):
            return self._choice(name, [each for members in enumerated for each in members])
        if len(ranges) == 1 and (slot := self._datatype(name, ranges[0])):
            return slot
        if ranges:
            shown = " or ".join(
                each.local_name if each.kind == "iri" else "an unnamed class" for each in ranges
            )
            self._notes.append(
                f"{name!r} is asked for as text: its range, {shown}, is no type and lists no values."
            )
        return Slot(name)

    def _datatype(self, name: str, of: Term) -> Slot | None:
        ontology = self._ontology
        same = [of, *ontology.values(of, "owl:equivalentClass")]
        bases = [short(base) for each in same for base in (each, *ontology.values(each, "owl:onDatatype"))]
        if (base := next(filter(_TYPES.__contains__, bases), None)) is None:
            return None
        kind = _TYPES[base]
        if "datetime" in base.lower():
            self._notes.append(f"{name!r} is asked for as a date, without the time of {base}.")
        low, high = (None if end is None else Decimal(end) for end in _BOUNDS.get(base, (None, None)))
        for facet in (each for kind in same for each in ontology.items(kind, "owl:withRestrictions")):
            for key, (value, *_) in ontology.about.get(facet, {}).items():
                exact = (kind in ("int", "number") and "Inclusive" in key) or (
                    kind == "int" and "Exclusive" in key
                )
                if not exact:
                    self._notes.append(f"the {key} of {name!r} is not enforced.")
                elif key.startswith("xsd:min"):
                    low = self._number(value, f"the {key} of {name!r}") + ("Exclusive" in key)
                else:
                    high = self._number(value, f"the {key} of {name!r}") - ("Exclusive" in key)
        return Slot(name, kind, min=low, max=high)

    def _choice(self, name: str, members: list[Term]) -> Slot:
        named = self._by_name((each for each in members if each.kind != "blank"), f"values of {name!r},")
        words = {key: (key, *self._words(each)) for key, each in named.items()}
        counts = Counter(word for listed in words.values() for word in {each.casefold() for each in listed})
        if shared := [word for word, count in counts.items() if count > 1]:
            self._notes.append(
                f"several values of {name!r} are called {', '.join(sorted(shared))}, which picks none."
            )
        return Slot(
            name,
            "choice",
            choices={
                key: tuple(word for word in listed[1:] if counts[word.casefold()] == 1)
                for key, listed in words.items()
            },
            choice_labels={key: labels for key, each in named.items() if (labels := self._labels(each))},
            _choice_iris={key: each.text for key, each in named.items() if each.kind == "iri"},
        )

    def _literals(self, of: Term, *predicates: str) -> list[Term]:
        return [
            each for each in self._ontology.values(of, *predicates) if each.kind == "literal" and each.text
        ]

    def _labels(self, of: Term) -> dict[str, str]:
        labels: dict[str, str] = {}
        for each in self._literals(of, *_LABELS):
            labels.setdefault(each.language, each.text)
        return labels

    def _words(self, of: Term) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.text for each in self._literals(of, *_LABELS, "skos:altLabel")))

    def _description(self, of: Term) -> str:
        return " / ".join(each.text for each in self._literals(of, "rdfs:comment"))

    def _left_out(self, used: list[Term]) -> Iterator[str]:
        about, domains = self._ontology.about, self._ontology.domains
        classes = set(self._ontology.classes)
        if homeless := [key.local_name for key, owners in domains.items() if classes.isdisjoint(owners)]:
            yield f"with no named class as rdfs:domain, these are left out: {', '.join(homeless)}."
        if imports := [each.text for said in about.values() for each in said.get("owl:imports", ())]:
            yield f"imports are not fetched: {', '.join(imports)}."
        unread = {key: None for each in used for key in about.get(each, ()) if key not in _UNDERSTOOD}
        unread |= {key: None for said in about.values() for key in said if key.startswith("sh:")}
        if unread:
            yield f"what is said with these is not read: {', '.join(unread)}."
