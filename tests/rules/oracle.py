"""Random stratified programs, and an evaluator too simple to be wrong. It shares no code with lineage."""

import json
import operator
import random
from dataclasses import dataclass

SYMBOLS = ["a", "b", "서울", 'q"\\', ""]
NUMBERS = [-2, 0, 1, 3, 2**33]
COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
CALCULATE = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: abs(a) // b * (1 if a >= 0 else -1),
    "%": lambda a, b: abs(a) % b * (1 if a >= 0 else -1),
}
AGGREGATE = {"count": len, "sum": sum, "min": min, "max": max}


@dataclass(frozen=True)
class Var:
    name: str


BLANK = Var("_")


@dataclass
class Rule:
    name: str
    head: list
    positive: list
    negative: list
    tests: list
    assignments: list
    aggregate: tuple | None = None  # (function, column)


class RandomProgram:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.types, self.facts, self.strata = {}, {}, []
        for index in range(rng.randint(1, 3)):
            name = self._declare(f"given{index}")
            self.facts[name] = [self._row(name) for _ in range(rng.choice([0, 1, 4, 8, 12, 16]))]
        for level in range(rng.randint(1, 4)):
            below = list(self.types)
            if rng.random() < 0.2:
                self.strata.append([self._aggregate(f"total{level}", below)])
                continue
            names = [self._declare(f"derived{level}_{i}") for i in range(rng.randint(1, 3))]
            rules = [self._rule(name, below, []) for name in names if rng.random() < 0.9]
            rules += [self._rule(name, below, names) for name in names for _ in range(rng.randint(0, 2))]
            rules += [Rule(name, self._row(name), [], [], [], []) for name in names if rng.random() < 0.2]
            self.strata.append(rules)

    def _declare(self, name):
        main = self.random.choice("sn")
        self.types[name] = [self.random.choice(main * 2 + "sn") for _ in range(self.random.randint(1, 3))]
        return name

    def _constant(self, kind):
        return self.random.choice(SYMBOLS if kind == "s" else NUMBERS)

    def _row(self, name):
        return tuple(map(self._constant, self.types[name]))

    def _known(self, kind, bound):
        candidates = [v for v in bound if v.name[0].lower() == kind]
        return (
            self.random.choice(candidates)
            if candidates and self.random.random() < 0.88
            else self._constant(kind)
        )

    def _formula(self, bound, depth=2):
        if depth == 0 or self.random.random() < 0.4:
            return self._known("n", bound)
        sign = self.random.choice("+-*/%")
        right = self._formula(bound, depth - 1) if sign in "+-" else self.random.randint(1, 3)
        return (sign, self._formula(bound, depth - 1), right)

    def _rule(self, name, below, same):
        rng = self.random
        positive = []
        for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4])):
            source = rng.choice(same if same and rng.random() < 0.55 else below)
            terms = [
                rng.choices(
                    [Var(f"{kind.upper()}{rng.randint(0, 2)}"), BLANK, self._constant(kind)], [8, 1, 1]
                )[0]
                for kind in self.types[source]
            ]
            positive.append((source, terms))
        bound = [t for _, terms in positive for t in terms if isinstance(t, Var) and t != BLANK]
        copied, assignments, negative, tests = list(bound), [], [], []
        if rng.random() < 0.15:
            assignments.append((Var("N9"), self._formula(bound)))
            bound.append(Var("N9"))
        while rng.random() < 0.25:
            source = rng.choice(below)
            negative.append(
                (source, [BLANK if rng.random() < 0.3 else self._known(k, bound) for k in self.types[source]])
            )
        while rng.random() < 0.25:
            if rng.random() < 0.4:
                tests.append(
                    (rng.choice(["=", "!=", "!="]), self._known("s", bound), self._known("s", bound))
                )
            else:
                tests.append(
                    (
                        rng.choice(list(COMPARE)),
                        self._formula(bound, rng.randint(0, 2)),
                        self._known("n", bound),
                    )
                )
        calculates = not same and (positive or assignments) and rng.random() < 0.2
        head = [
            self._formula(bound)
            if kind == "n" and calculates
            else self._known(kind, copied if same else bound)
            for kind in self.types[name]
        ]
        return Rule(name, head, positive, negative, tests, assignments)

    def _aggregate(self, name, below):
        self._declare(name)
        column = self.random.randrange(len(self.types[name]))
        self.types[name][column] = "n"
        rule = self._rule(name, below, [])
        if isinstance(rule.head[column], Var):
            rule.aggregate = (self.random.choice(list(AGGREGATE)), column)
        return rule

    def text(self):
        words = {"s": "symbol", "n": "int64"}
        lines = [_show_rule(rule, self.random) for stratum in self.strata for rule in stratum]
        self.random.shuffle(lines)
        for name, kinds in self.types.items():
            lines.append(f".decl {name}({', '.join(f'c{i}: {words[k]}' for i, k in enumerate(kinds))})")
        return "\n".join(lines)

    def expected(self):
        rows = {name: set(self.facts.get(name, ())) for name in self.types}
        for stratum in self.strata:
            while new := [
                (r.name, row) for r in stratum for row in _apply(r, rows) if row not in rows[r.name]
            ]:
                for name, row in new:
                    rows[name].add(row)
        return {name: sorted(found) for name, found in rows.items()}


def _show(term):
    if isinstance(term, tuple):
        return f"({_show(term[1])} {term[0]} {_show(term[2])})"
    return term.name if isinstance(term, Var) else json.dumps(term, ensure_ascii=False)


def _show_rule(rule, rng):
    head = [_show(term) for term in rule.head]
    if rule.aggregate:
        function, column = rule.aggregate
        head[column] = f"{function}({head[column]})"
    body = [f"{name}({', '.join(map(_show, terms))})" for name, terms in rule.positive]
    body += [f"!{name}({', '.join(map(_show, terms))})" for name, terms in rule.negative]
    body += [f"{_show(left)} {sign} {_show(right)}" for sign, left, right in rule.tests]
    body += [f"{target.name} = {_show(source)}" for target, source in rule.assignments]
    rng.shuffle(body)
    return f"{rule.name}({', '.join(head)}){' :- ' if body else ''}{', '.join(body)}."


def _value(term, values):
    if isinstance(term, tuple):
        return CALCULATE[term[0]](_value(term[1], values), _value(term[2], values))
    return values[term] if isinstance(term, Var) else term


def _matches(terms, rows, values):
    for row in rows:
        extended = dict(values)
        if all(
            term == BLANK or (extended.setdefault(term, cell) if isinstance(term, Var) else term) == cell
            for term, cell in zip(terms, row, strict=True)
        ):
            yield extended


def _apply(rule, rows):
    solutions = [{}]
    for name, terms in rule.positive:
        solutions = [match for values in solutions for match in _matches(terms, rows[name], values)]
    heads = []
    for values in solutions:
        values.update((target, _value(source, values)) for target, source in rule.assignments)
        if any(list(_matches(terms, rows[name], values)) for name, terms in rule.negative):
            continue
        if all(
            COMPARE[sign](_value(left, values), _value(right, values)) for sign, left, right in rule.tests
        ):
            heads.append(tuple(_value(term, values) for term in rule.head))
    if not rule.aggregate:
        return heads
    function, column = rule.aggregate
    groups = {}
    for head in heads:
        groups.setdefault((head[:column], head[column + 1 :]), []).append(head[column])
    return [(*before, AGGREGATE[function](group), *after) for (before, after), group in groups.items()]
