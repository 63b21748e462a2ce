import random
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from urllib.parse import unquote

import pytest
from rdflib import RDF, Graph, Namespace, URIRef

from lineage.errors import DefinitionError, InputError
from lineage.nodes import ANY, Duration, Form, Money
from lineage.nodes.assessment import assess
from lineage.pipelines import Dialogue

pytestmark = pytest.mark.filterwarnings("ignore:Not all of")

LINEAGE, VET = Namespace("urn:lineage:"), Namespace("http://example.org/vet#")
PREFIXES = """@prefix : <http://example.org/vet#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
ONTOLOGY = """
:Surgery rdfs:subClassOf :Visit ; rdfs:label "operation"@en, "수술"@ko .
:species rdfs:domain :Visit ; rdfs:range :Species ; rdfs:label "animal"@en-GB, "동물"@ko .
:day rdfs:domain :Visit ; rdfs:range xsd:date .
:fasted rdfs:domain :Surgery ; rdfs:range xsd:boolean .
:age rdfs:domain :Visit ; rdfs:range xsd:nonNegativeInteger .
:ward rdfs:domain :Surgery ; rdfs:range [ owl:oneOf ("east" "west") ] .
:owner rdfs:domain :Visit ; rdfs:range :Person .
:name rdfs:domain :Person .
:ana a :Person .
:Dog a :Species ; rdfs:label "dog"@en, "강아지"@ko .
:Cat a :Species ; rdfs:label "cat"@en, "고양이"@ko .
"""
SAMPLES = {
    "text": ["x", 'a" . <urn:x> <urn:y> "b'],
    "bool": [False, True],
    "int": [0, 7],
    "date": [date(2030, 1, 2)],
    "money": [Money(amount=Decimal(0)), Money(amount=Decimal(5), currency="EUR", per="day")],
    "duration": [Duration(length=timedelta(days=4), nights=3)],
}


@pytest.fixture
def load(tmp_path):
    def load(text=ONTOLOGY, name=None):
        (tmp_path / "vet.ttl").write_text(PREFIXES + text, encoding="utf-8")
        return Form.load(tmp_path / "vet.ttl", name)

    return load


def graph(*documents):
    found = Graph()
    for text in documents:
        found.parse(data=text, format="turtle")
    return found


def test_a_class_has_its_own_and_inherited_properties_in_the_files_order(load):
    form = load(name="Surgery")
    assert form.name == "Surgery"
    assert [(name, slot.type) for name, slot in form.slots.items()] == [
        *[("species", "choice"), ("day", "date"), ("fasted", "bool")],
        *[("age", "int"), ("ward", "choice"), ("owner", "text")],
    ]
    assert form.slots["species"].labels == {"en": "animal", "ko": "동물"}
    assert (form.slots["age"].min, list(form.slots["ward"].choices)) == (0, ["east", "west"])
    assert any("'owner' is asked for as text" in note for note in form.notes)


def test_with_no_name_the_classes_are_tasks(load):
    form = load()
    assert list(form.tasks) == ["Visit", "Surgery"]
    with Dialogue(form).open(store=":memory:") as chat:
        reply = chat.say("고양이 수술 예약할게요")
    assert (reply.task, reply.facts) == ("Surgery", {"species": "Cat"})


def test_owl_is_read_where_a_form_can_say_it_and_noted_where_not(load):
    form = load(
        """<> owl:imports <http://example.org/more> .
        :A rdfs:subClassOf :A, [ owl:onProperty :note ; owl:minCardinality 0 ],
            [ owl:onProperty :tag ; owl:maxCardinality 3 ], [ owl:onProperty :n ; owl:hasValue 2 ] .
        :note rdfs:domain [ owl:unionOf (:A :B) ] .
        :tag rdfs:subPropertyOf :note ; rdfs:range :Colour .
        :Red rdfs:subClassOf :Colour . :Blue rdfs:subClassOf :Colour .
        :n rdfs:domain :A ; rdfs:range [ owl:onDatatype xsd:int ;
            owl:withRestrictions ([ xsd:minExclusive 0 ] [ xsd:maxInclusive 9 ]) ] .
        :stray a owl:DatatypeProperty .""",
        "A",
    )
    assert (form.tasks["A"].required, form.tasks["A"].optional) == (("tag", "n"), ("note",))
    assert form.slots["tag"].many and list(form.slots["tag"].choices) == ["Red", "Blue"]
    assert (form.slots["n"].min, form.slots["n"].max) == (1, 9)
    for word in ("example.org/more", "stray", "owl:hasValue"):
        assert any(word in note for note in form.notes), word


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (":a rdfs:domain :A .\n\n:b rdf:type :B .\n\n:c :d :e .", 'vet.ttl:7: .*Prefix "rdf:" not bound'),
        (":a rdfs:domain :A\n:b rdfs:domain :A .\n:c :d :e .", "vet.ttl:6: this is not valid Turtle"),
        (':a rdfs:label "open .\n:b :c :d .\n:e :f :g .', "vet.ttl:5: "),
        (':a :b :c .\n:a rdfs:label "x"@1 .\n:b :c :d .', "vet.ttl:6: "),
        (":a :b :c .\n:a rdfs:domain", "vet.ttl:6: "),
        (":a :b " + "(" * 5000, "nested too deeply"),
        (":a :b :c .", "no property has a class"),
        (":a rdfs:domain :A . <http://example.org/x/a> rdfs:domain :A .", "both be called 'a'"),
    ],
    ids=range(8),
)
def test_mistakes(load, text, message):
    with pytest.raises(DefinitionError, match=message):
        load(text)


def test_an_unknown_class_and_a_missing_extra_are_explained(load, monkeypatch):
    with pytest.raises(DefinitionError, match="Did you mean 'Surgery'"):
        load(name="surgeon")
    monkeypatch.setitem(sys.modules, "rdflib", None)
    with pytest.raises(DefinitionError, match=r"pip install '.\[rdf\]'"):
        load()


def test_an_export_keeps_the_ontologys_iris(load):
    found = graph(load().to_turtle({"species": "Cat", "ward": "east", "age": ANY}, "Surgery"))
    request = found.value(predicate=RDF.type, object=VET.Surgery)
    assert found.value(request, VET.species) == VET.Cat
    assert found.value(request, VET.ward).toPython() == "east"
    assert found.value(request, VET.age) == LINEAGE.any


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *[
            ("text", text)
            for text in ('""" . <a> <b> <c> .\\', "줄\r\n바꿈\x00\x1b[2J\u2028😀", "010", "any")
        ],
        *[("bool", False), ("int", -3), ("number", Decimal("1E+3")), ("date", date(2030, 1, 2))],
        *[("time", time(9, 5))],
        *[("duration", Duration(length=timedelta(minutes=n))) for n in (0, 90, 1440, 600_001)],
    ],
)
def test_values_and_odd_names_survive(kind, value):
    name = 'a b>#%"/예산'
    form = Form.from_dict({"name": "my <form>", "slots": {name: kind}})
    found = graph(form.to_turtle({name: value}))
    request = found.value(predicate=RDF.type, object=LINEAGE.Request)
    ((slot, read),) = [pair for pair in found.predicate_objects(request) if pair[0] != RDF.type]
    assert unquote(slot.partition("#")[2]) == name and len(found) == 4
    assert read.toPython() == getattr(value, "length", value)


def test_money_and_lists():
    form = Form.from_dict({"name": "f", "slots": {"fee": "money", "tags": {"many": True}}})
    fee = Money(amount=Decimal("1.50"), upper=Decimal(2), currency="USD", per="night")
    found = graph(form.to_turtle({"fee": fee, "tags": ["a", "b"]}))
    assert set(map(str, found.objects(None, URIRef("urn:lineage:slot:f#tags")))) == {"a", "b"}
    (money,) = found.objects(None, URIRef("urn:lineage:slot:f#fee"))
    parts = (RDF.value, LINEAGE["upper"], LINEAGE.currency, LINEAGE.per)
    assert [found.value(money, part).toPython() for part in parts] == [Decimal("1.5"), 2, "USD", "night"]
    with pytest.raises(InputError, match="Did you mean 'fee'"):
        form.to_turtle({"fees": fee})
    with pytest.raises(InputError, match="does not fit"):
        form.to_turtle({"fee": "cheap"})


def random_facts(form, rng):
    facts = {}
    for name, slot in form.slots.items():
        pool = list(slot.choices) or SAMPLES[slot.type]
        given = rng.sample(pool, rng.randint(0, len(pool))) if slot.many else rng.choice(pool)
        facts[name] = rng.choice([given, given, given, ANY, None, None, None])
    return facts


def unfilled(found, required):
    query = f"""PREFIX lineage: <urn:lineage:> SELECT ?slot WHERE {{
        ?request a lineage:Request . {required} FILTER NOT EXISTS {{ ?request ?slot ?value }} }}"""
    return {unquote(row.slot.partition("#")[2]) for row in found.query(query)}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_sparql_over_the_ontology_finds_what_datalog_finds(load, seed):
    rng, form = random.Random(seed), load()
    task, facts = rng.choice(list(form.tasks)), random_facts(form, rng)
    found = graph(PREFIXES + ONTOLOGY, form.to_turtle(facts, task))
    required = "?request a/rdfs:subClassOf* ?class . ?slot rdfs:domain ?class ."
    assert unfilled(found, required) == set(assess(form, task, facts).missing)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_sparql_finds_what_datalog_finds_on_random_forms(seed):
    rng = random.Random(seed)
    slots = {
        f"{kind} {n}": {"type": kind, "required": rng.random() < 0.7} for kind in SAMPLES for n in (1, 2)
    }
    slots["kinds"] = {"choices": ["a", "b", "c"], "many": True}
    slots["extra"] = {"required": {"kinds": (trigger := rng.choice("abc"))}}
    form = Form.from_dict({"name": "f", "slots": slots})
    required = f"""{{ ?request a/lineage:requires ?slot }} UNION
        {{ ?request <urn:lineage:slot:f#kinds> "{trigger}" BIND(<urn:lineage:slot:f#extra> AS ?slot) }}"""
    for _ in range(4):
        facts = random_facts(form, rng)
        assert unfilled(graph(form.to_turtle(facts)), required) == set(assess(form, None, facts).missing)
