import random
from datetime import date

import pytest

from lineage.errors import DefinitionError, InputError
from lineage.nodes.assessment import assess, explain_conditional
from lineage.nodes.forms import Form
from lineage.nodes.values import ANY
from lineage.rules.engine import Engine

SLOTS = {
    "city": "place",
    "kind": {"choices": ["international", "domestic"], "required": False},
    "passport": {"type": "bool", "required": False},
    "expiry": {"type": "date", "required": {"passport": True}},
    "nights": {"type": "int", "required": False},
    "extras": {"choices": ["car", "guide"], "many": True, "required": False},
    "email": {"required": False},
    "phone": {"required": False},
}
PASSPORT = 'needs(R, "passport") :- present(R, "kind", "international").\n'
DAY = date(2030, 1, 1)


def trip(rules=PASSPORT, **more):
    return Form.from_dict({"name": "trip", "slots": SLOTS, "rules": rules, **more})


def test_a_rule_requires_a_slot_only_while_it_holds():
    assert assess(trip(), None, {}).missing == ("city",)
    assert assess(trip(), None, {"kind": "international"}).missing == ("city", "passport")
    assert assess(trip(), None, {"kind": "domestic"}).missing == ("city",)


@pytest.mark.parametrize("value", [0, False, ANY, [], "", 10**30])
def test_every_answer_counts_as_present(value):
    assert assess(trip(), "trip", {"city": value}).missing == ()


@pytest.mark.parametrize(
    ("facts", "lapsed"),
    [
        ({"passport": False}, ()),
        ({"expiry": DAY}, ()),
        ({"kind": "international", "passport": True, "expiry": DAY}, ()),
        ({"kind": "international", "passport": False, "expiry": DAY}, ("expiry",)),
        ({"kind": "domestic", "passport": True, "expiry": DAY, "nights": 2}, ("passport", "expiry")),
        ({"kind": "domestic", "expiry": DAY}, ("expiry",)),
    ],
)
@pytest.mark.parametrize(
    "rules",
    [
        PASSPORT,
        '.decl abroad(r: symbol)\nabroad(R) :- present(R, "kind", K), K != "domestic".\n'
        'needs(R, "passport") :- abroad(R).',
        '.decl asks(k: symbol, s: symbol)\nasks("international", "passport").\n'
        'needs(R, S) :- present(R, "kind", K), asks(K, S).',
    ],
    ids=["direct", "helper", "table"],
)
def test_a_value_lapses_once_its_condition_is_decided_against(rules, facts, lapsed):
    assert assess(trip(rules), None, facts).lapsed == lapsed


def test_a_lapsed_value_requires_and_violates_nothing():
    form = trip(PASSPORT + 'violation(R, "passport", "No.") :- present(R, "passport", _).')
    found = assess(form, None, {"city": "Busan", "kind": "domestic", "passport": True})
    assert (found.missing, found.violations) == ((), ())


def test_one_false_part_decides_a_condition_and_one_open_rule_keeps_it_open():
    both = 'needs(R, "email") :- present(R, "kind", "international"), amount(R, "nights", N), N > 7.\n'
    assert assess(trip(both), None, {"email": "e", "nights": 2}).lapsed == ("email",)
    assert assess(trip(both), None, {"email": "e", "nights": 9}).lapsed == ()
    either = both + 'needs(R, "email") :- present(R, "extras", "car").'
    assert assess(trip(either), None, {"email": "e", "nights": 2}).lapsed == ()
    assert assess(trip(either), None, {"email": "e", "nights": 2, "extras": ["guide"]}).lapsed == ("email",)


@pytest.mark.parametrize(
    "rules",
    [
        'needs(R, "email") :- request(R), !present(R, "phone", _).',
        """.decl has(r: symbol, s: symbol)
        has(R, "phone") :- present(R, "phone", _).  has(R, "email") :- present(R, "email", _).
        needs(R, "email") :- request(R), !has(R, "phone").
        needs(R, "phone") :- request(R), !has(R, "email").""",
    ],
)
def test_giving_both_of_two_alternatives_loses_neither(rules):
    found = assess(trip(rules), None, {"city": "Busan", "email": "e", "phone": "p"})
    assert (found.lapsed, found.missing) == ((), ())


def test_a_lookup_decides_once_it_has_run():
    form = trip('needs(R, "phone") :- present(R, "policy.cover", "full").')
    assert assess(form, None, {"city": "Busan"}, {"policy.cover": "full"}).missing == ("phone",)
    assert assess(form, None, {"phone": "p"}).lapsed == ()
    assert assess(form, None, {"phone": "p"}, {"policy.cover": "basic"}).lapsed == ("phone",)


def test_violations_compare_dates_and_come_in_the_forms_order():
    rules = """violation(R, "back", "Too early.") :- amount(R, "out", A), amount(R, "back", B), B < A.
               violation(R, "out", "일요일 휴무") :- amount(R, "out", A), A % 7 = 0."""
    form = Form.from_dict({"name": "f", "slots": {"out": "date", "back": "date"}, "rules": rules})
    found = assess(form, None, {"out": date(2026, 3, 1), "back": date(2026, 2, 27)})
    assert found.violations == (("out", "일요일 휴무"), ("back", "Too early."))
    assert assess(form, None, {"out": date(2026, 3, 2), "back": ANY}).violations == ()


def test_each_task_has_its_own_slots():
    form = trip("", tasks={"book": {"required": ["nights", "city", "expiry"]}, "ask": {"required": "email"}})
    assert assess(form, "book", {"passport": True}).missing == ("city", "expiry", "nights")
    assert assess(form, "ask", {"passport": True}).missing == ("email",)
    assert assess(form, "ask", {"passport": True, "expiry": DAY}).lapsed == ()
    assert assess(form, None, {}).missing == ()
    with pytest.raises(InputError, match="Did you mean 'book'"):
        assess(form, "boook", {})


def test_a_form_may_redeclare_the_six_and_reuse_other_names():
    form = trip(""".decl present(a: symbol, b: symbol, c: symbol)
        .decl missing(n: int64)
        missing(count(V)) :- present(_, "extras", V).
        needs(R, "phone") :- request(R), missing(2).""")
    assert assess(form, None, {"extras": ["car", "guide"]}).missing == ("city", "phone")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('needs(R, "pasport") :- request(R).', "Did you mean 'passport'"),
        ('needs(R, "email") :- present(R, "kinds", _).', "Did you mean 'kind'"),
        ('needs(R, "email") :- present(R, "kind", "International").', "Did you mean 'international'"),
        ('needs(R, "email") :- present(R, "kind", K), K != "domestik".', "Did you mean 'domestic'"),
        ('needs(R, "email") :- present(R, "passport", "no").', "not a value of 'passport'"),
        ('needs(R, "email") :- task(R, "trips").', "Did you mean 'trip'"),
        ('needs(R, "email") :- amount(R, "city", N), N > 1.', "has no amount"),
        ("needs(R, email) :- present(R, email, _).", 'Write "email"'),
        ('needs("r1", "email").', "use a variable"),
        ('needs(R, "policy.cover") :- request(R).', "not a slot"),
        ('present(R, "city", "Seoul") :- request(R).', "cannot add to it"),
        ('.decl vip(r: symbol) needs(R, "email") :- vip(R).', "always empty"),
        ('needs(R, "email") :- missing(R, _, _).', "'missing' is not declared"),
    ],
)
def test_rules_are_checked_against_the_form_when_it_loads(rule, message):
    with pytest.raises(DefinitionError) as raised:
        trip(f"// first line\n{rule}")
    assert "rules:2: " in str(raised.value)
    assert message in str(raised.value)


def test_an_explanation_cites_rules_lines_and_facts(tmp_path):
    (tmp_path / "f.yaml").write_text("""slots:
  nights: int
  kind: {choices: [a, b, c]}
  visa: {required: false}
  note:
    required: {kind: [a, b]}
rules: |
  .decl long(r: symbol)
  long(R) :- long(R).
  long(R) :- amount(R, "nights", N), N > 30.
  needs(R, "visa") :- long(R), !present(R, "note", _).
""")
    form, facts = Form.load(tmp_path / "f.yaml"), {"nights": 40, "kind": "b"}
    visa = explain_conditional(form, None, facts, ["visa"])["visa"]
    assert [rule.place for rule in visa.rules] == [f"{tmp_path / 'f.yaml'}:{line}" for line in (11, 10)]
    assert set(visa.facts) == {'amount(R, "nights", 40)', '!present(R, "note", _)'}
    note = explain_conditional(form, None, facts, ["note"])["note"]
    assert note.rules == ((f"{tmp_path / 'f.yaml'}:6", "required: {kind: [a, b]}"),)
    assert note.facts == ('present(R, "kind", "b")',)
    assert explain_conditional(form, None, {"nights": 3}, ["visa"]) == {}


def test_an_explanation_of_a_count_lists_what_was_counted():
    form = trip(
        '.decl n(r: symbol, n: int64) n(R, count(V)) :- present(R, "extras", V). '
        'needs(R, "phone") :- n(R, 2).'
    )
    found = explain_conditional(form, None, {"extras": ["car", "guide"]}, ["phone"])["phone"]
    assert found.facts == ('present(R, "extras", "car")', 'present(R, "extras", "guide")')


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_random_conditions_agree_with_working_them_out_in_order(seed):
    rng = random.Random(seed)
    names = [f"s{i}" for i in range(7)]
    required = {}
    for index, name in enumerate(names):
        read = rng.sample(names[:index], min(index, rng.randint(0, 2)))
        required[name] = {other: rng.sample("abc", rng.randint(1, 2)) for other in read} or rng.random() < 0.5
    slots = {name: {"choices": list("abc"), "required": required[name]} for name in names}
    form = Form.from_dict({"name": "f", "slots": slots})
    for _ in range(8):
        facts = {name: rng.choice("abc") for name in names if rng.random() < 0.7}
        out, needed = set(), []
        for name, rule in required.items():
            tests = rule.items() if isinstance(rule, dict) else ()
            if any(other in out or (other in facts and facts[other] not in fits) for other, fits in tests):
                out.add(name)
            elif rule and all(other in facts for other, _ in tests):
                needed.append(name)
        found = assess(form, None, facts)
        assert found.lapsed == tuple(name for name in facts if name in out)
        assert found.required == tuple(needed)
        assert found.missing == tuple(name for name in needed if name not in facts)


@pytest.mark.parametrize(
    "link",
    [
        'needs(R, "s{n}") :- present(R, "s{last}", "true").',
        '.decl on{n}(r: symbol) on{n}(R) :- present(R, "s{last}", "true"). needs(R, "s{n}") :- on{n}(R).',
    ],
)
def test_a_long_chain_lapses_in_a_few_evaluations(link, monkeypatch):
    names = [f"s{n}" for n in range(60)]
    rules = "\n".join(link.format(n=n, last=n - 1) for n in range(1, 60))
    slots = {name: {"type": "bool", "required": False} for name in names}
    form = Form.from_dict({"name": "f", "slots": slots, "rules": rules})
    evaluate, calls = Engine.evaluate, []
    monkeypatch.setattr(Engine, "evaluate", lambda *given: calls.append(1) or evaluate(*given))
    assert assess(form, None, dict.fromkeys(names, True) | {"s9": False}).lapsed == tuple(names[10:])
    assert len(calls) <= 4
