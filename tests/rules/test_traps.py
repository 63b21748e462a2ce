"""What pyrewire gets silently wrong is either refused with its line, or answered rightly."""

import signal
import subprocess
import sys
import threading

import pytest

from lineage.errors import DefinitionError, InputError
from lineage.rules import Rules

DECLARED = """.decl a(x: int64) .decl out(x: int64) .decl pair(x: int64, y: int64)
.decl word(w: symbol) .decl said(w: symbol) .decl tag(w: symbol, n: int64)
"""


def evaluate(text, relation="out", **facts):
    return Rules(DECLARED + text).evaluate(facts)[relation]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("out(X) :- a(X), !pairs(X, _).", "'pairs' is not declared. Did you mean 'pair'"),
        ("out(Y) :- a(X).", "Y gets no value"),
        ("out(X) :- a(X), !pair(X, Y).", "Write _ for any value"),
        ("out(X) :- a(X), X > Y.", "Y gets no value"),
        ("out(N) :- tag(urgent, N).", 'Write "urgent" in quotes'),
        ("out(N) :- tag(Tokyo, N).", 'Write "Tokyo" in quotes'),
        ("out(N) :- tag(W, N), W = urgent.", 'Write "urgent" in quotes'),
        ("out(X) :- pair(X).", "is used with 1 arguments"),
        ("out(_) :- a(_).", "'_' has no value"),
        ("out(X) :- word(X).", "is a number, but X is text"),
        ("said(W) :- word(W), tag(0, _).", "is text, but 0 is a number"),
        ('said(W) :- word(W), W < "m".', "text has no order"),
        ("said(W) :- word(W), W = 3.", "compares text with a number"),
        ("out(W + 1) :- word(W).", "only numbers can be calculated"),
        ("out(X) :- a(X), pair(X + 1, _).", "takes no formula"),
        ("out(1 + 1).", "not a formula"),
        ("out(X / 0) :- a(X).", "divides by zero"),
        ("out(18446744073709551616).", "does not fit in 64 bits"),
        ("out(X) :- a(X), X > 1.5.", "only whole numbers"),
        ("out(X) :- a(X), !out(X).", "depends on its own absence"),
        ("out(X) :- a(X), !pair(X, X). pair(X, X) :- out(X).", "depends on its own absence"),
        ("out(X + 1) :- out(X).", "might never finish"),
        ("out(Y) :- out(X), Y = X + 1.", "might never finish"),
        ("out(count(X)) :- out(X).", "aggregates over itself"),
        ("out(count(X)) :- a(X). out(1).", "no other rule"),
        ("out(cuont(X)) :- a(X).", "Did you mean 'count'"),
        ("out(X) :- a(X), not pair(X, _).", "negation is written with '!'"),
        ("out(X) :- a(X); pair(X, _).", "one rule for each alternative"),
        ("said('yes').", "straight double quotes"),
        ('said("yes).', "no closing quote"),
        (r'said("C:\dir").', "not an escape"),
        ("out(X) :- a(X)\n\nout(1).", "expected ',' or '.'"),
        ("out(X) :- a(X)\n\n", "expected ',' or '.'"),
        (".decl a(x: symbol)", "declared already"),
        (".decl b(x: float)", "not a column type"),
        ('.input a(filename="a.csv")', "cannot read or write files"),
        (f"out({'(' * 500}1{')' * 500}) :- a(_).", "limit of 100"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_with_its_line(text, message):
    with pytest.raises(DefinitionError) as raised:
        Rules(DECLARED + text, source="mine.dl")
    assert str(raised.value).startswith("mine.dl:3: ")
    assert message in str(raised.value)


def test_a_mistake_in_a_long_rule_is_placed_on_its_own_line(tmp_path):
    path = tmp_path / "long.dl"
    path.write_bytes((DECLARED + "/* two\r\nlines */ out(X) :-\r\n a(X), # why\r\n !b(X).").encode("utf-16"))
    with pytest.raises(DefinitionError, match=r"long\.dl:6: 'b' is not declared"):
        Rules.load(path)


def test_mangled_programs_never_raise_anything_else():
    text = 'out(X * (2 + X)) :- a(X), !tag("a", X), X >= -1. pair(N, count(W)) :- tag(W, N).'
    refused = 0
    for position in range(len(text)):
        for mangled in (text[:position], text[:position] + text[position + 1 :]):
            try:
                evaluate(mangled, a=[(1,)], tag=[("a", 2)])
            except DefinitionError:
                refused += 1
    assert refused > len(text)


def test_any_text_comes_back_as_it_went_in():
    texts = ["a\0b", "a\0c", "", '"). said("x', "서울 🙂", "\ud800", "0"]
    found = evaluate(
        'said(W) :- word(W). said("only in a head") :- word(_).', "said", word=[(t,) for t in texts]
    )
    assert found == sorted((text,) for text in [*texts, "only in a head"])


@pytest.mark.parametrize(
    "facts",
    [
        {"word": [(0,)]},
        {"a": [("1",)]},
        {"a": [(True,)]},
        {"a": [(1.0,)]},
        {"a": [(2**64,)]},
        {"a": [(1, 2)]},
        {"word": ["w"]},
        {"out": [(1,)]},
        {"words": []},
    ],
)
def test_facts_that_do_not_fit_are_refused(facts):
    with pytest.raises(InputError, match=next(iter(facts))):
        evaluate("out(X) :- a(X).", **facts)


def test_a_repeated_fact_counts_once_and_rows_are_sorted():
    assert evaluate("out(count(X)) :- a(X).", a=[(1,), (1,), (2,)]) == [(2,)]
    assert evaluate("out(X) :- a(X).", a=[(3,), (-1,), (2,)]) == [(-1,), (2,), (3,)]


def test_stated_facts_are_returned_with_or_without_a_rule():
    assert evaluate("out(5).") == [(5,)]
    assert evaluate("out(5). out(X) :- a(X).", a=[(1,)]) == [(1,), (5,)]


def test_an_assignment_gives_its_variable_a_value():
    assert evaluate("out(Y) :- a(X), Y = 1 + X * 3 - (X - 1).", a=[(2,)]) == [(6,)]


def test_a_constant_beside_an_aggregate_is_kept():
    assert evaluate('tag("all", sum(X)) :- a(X).', "tag", a=[(4,), (5,)]) == [("all", 9)]


def test_a_join_of_four_with_an_unrelated_atom():
    rule = 'pair(X, N) :- a(X), a(X), tag("w", N), a(X).'
    assert evaluate(rule, "pair", a=[(1,)], tag=[("w", 2)]) == [(1, 2)]
    assert evaluate(rule, "pair") == []


@pytest.mark.parametrize(
    "text",
    [
        "out(X) :- a(X), X * X > 0.",
        "out(X) :- a(X), X + X > 0.",
        "out(X) :- a(X), 1 / (X - X) = 0.",
        "out(sum(X)) :- a(X).",
    ],
)
def test_an_impossible_calculation_is_an_error_and_not_a_lost_row(text):
    with pytest.raises(InputError, match="rules:3: with these facts"):
        evaluate(text, a=[(2**62,), (2**62 + 1,)])


def test_a_test_protects_a_division_wherever_it_stands():
    assert evaluate("out(X) :- a(X), 10 / X > 1, X != 0.", a=[(0,), (2,)]) == [(2,)]


@pytest.mark.slow
def test_recursion_that_may_have_been_cut_short_is_refused():
    rows = [(x, y) for x in range(182) for y in range(182)]
    rules = Rules(
        ".decl e(x: int64, y: int64) .decl p(x: int64, y: int64)\np(X, Y) :- e(X, Y).\np(X, Y) :- p(Y, X)."
    )
    with pytest.raises(InputError, match=r"rules:3: .* limit of 32,767 rows"):
        rules.evaluate({"e": rows})


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
def test_an_interrupt_is_raised_and_never_swallowed_with_a_row(monkeypatch):
    import pyrewire

    snapshot = pyrewire.EasySession.snapshot
    handled = threading.Event()

    def interrupted(session, relation):
        # ctypes discards what a callback raises, as this does.
        try:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            handled.wait(5)
        except KeyboardInterrupt:
            return []
        return snapshot(session, relation)

    monkeypatch.setattr(pyrewire.EasySession, "snapshot", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            evaluate("out(X) :- a(X).", a=[(1,)])
    finally:
        handled.set()
        signal.signal(signal.SIGINT, previous)


def test_checking_rules_does_not_import_pyrewire():
    code = (
        "import sys, lineage.rules as r; r.Rules('.decl a(x: int64) a(1).'); print('pyrewire' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_facts_that_differ_only_in_their_words_each_get_their_own_answer():
    rules = Rules(DECLARED + 'said(W) :- tag(W, N), N > 1, W != "no".')
    for word, count, is_said in [("a", 2, True), ("b", 2, True), ("no", 2, False), ("b", 1, False)] * 2:
        assert list(rules.evaluate({"tag": [(word, count)]})["said"]) == [(word,)] * is_said
