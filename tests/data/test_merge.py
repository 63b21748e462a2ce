import collections
import random

import pytest
from pydantic import BaseModel

from lineage.base.sentences import split_sentences
from lineage.data.alignment import Alignment
from lineage.data.merge import Clash, merge
from lineage.data.valuetype import value_type

ENGLISH = [f"{start}{end}" for start in ("bar", "cel", "dom", "fin", "gal", "hex") for end in "aeiouy"]
KOREAN = [f"{start}{end}" for start in "예산일정품질" for end in "계획보고회의"]


def sentence(rng, words):
    return " ".join([*rng.sample(words, 4), f"{rng.randrange(10**9)}x"]).capitalize() + "."


def reworded(text, word):
    return text.replace(" ", f" {word} ", 1)


def laid_out(units):
    return "".join(lead + text for lead, text in units if text).lstrip()


def sentences(text):
    return [piece.strip().removeprefix("- ") for piece in split_sentences(text) if piece.strip()]


def edited(rng, units, places, words, mark):
    """For each unit, what stands in its place."""
    result = [[unit] for unit in units]
    for place in places:
        lead, text = units[place]
        result[place] = rng.choice(
            [[], [(lead, reworded(text, mark))], [(lead, text), (" ", sentence(rng, words))]]
        )
    return result


def flat(places):
    return [unit for place in places for unit in place]


@pytest.mark.slow
@pytest.mark.parametrize("words", [ENGLISH, KOREAN], ids=["English", "Korean"])
def test_changes_in_different_places_are_both_kept(words):
    for seed in range(150):
        rng = random.Random(seed)
        units = [(rng.choice([" ", " ", "\n\n", "\n- "]), sentence(rng, words)) for _ in range(10)]
        places = rng.sample(range(10), 4)
        yours, theirs = (
            edited(rng, units, places[:2], words, "mine"),
            edited(rng, units, places[2:], words, "new"),
        )
        both = flat(yours[at] if at in places[:2] else theirs[at] for at in range(10))
        versions = [units, flat(yours), flat(theirs)]
        merged, clashes = merge(*map(laid_out, versions))
        assert (sentences(merged), clashes) == ([text for _, text in both], []), seed
        lists = [[text for _, text in version] for version in versions]
        assert merge(*lists) == ([text for _, text in both], []), seed


def scrambled(rng, items, fresh):
    items = list(items)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(items) + 1)
        items[at : at + rng.randrange(3)] = [fresh() for _ in range(rng.randrange(3))]
        if items and rng.random() < 0.3:
            items.insert(rng.randrange(len(items)), items.pop())
    return items


@pytest.mark.slow
def test_what_the_person_wrote_stands_once_whatever_they_did():
    for seed in range(400):
        rng = random.Random(seed)

        def fresh(rng=rng):
            return rng.choice([" ", "\n\n", "\r\n- "]), sentence(rng, ENGLISH)

        base = [fresh() for _ in range(rng.randrange(7))]
        yours = scrambled(rng, base, fresh)
        theirs = scrambled(rng, rng.choice([base, base, yours, []]), fresh)
        old, mine, other = map(laid_out, (base, yours, theirs))
        assert merge(old, old, other) == (other, [])
        assert merge(old, mine, old) == merge(old, mine, mine) == (mine, [])
        merged, clashes = merge(old, mine, other)
        assert all(merged.count(unit[1]) == 1 for unit in yours if unit not in base), seed
        assert not any(unit[1] in merged for unit in base if unit not in yours), seed
        shown = merged + "".join(clash.theirs for clash in clashes)
        assert all(unit[1] in shown for unit in theirs if unit not in base), seed
        assert set(sentences(merged)) <= {text for _, text in yours + theirs}, seed


@pytest.mark.slow
def test_no_word_is_lost_from_any_text():
    parts = ["a", "B", ". ", "\n", "\r\n", "\n\n", " ", "```", "# ", "- ", "1. ", "다", "|", '"', "?"]
    for seed in range(600):
        rng = random.Random(seed)
        base = rng.choices(parts, k=rng.randrange(25))
        yours, theirs = (scrambled(rng, base, lambda rng=rng: rng.choice(parts)) for _ in "yt")
        yours.insert(rng.randrange(len(yours) + 1), "mine")
        assert merge(*map("".join, (base, yours, theirs)))[0].count("mine") == 1, seed


@pytest.mark.parametrize(
    ("base", "yours", "theirs", "merged"),
    [
        ("One. Two.", "One, mine. Two.", "One. Two, theirs.", "One, mine. Two, theirs."),
        ("One.", "Mine. One.", "Theirs. One.", "Mine. Theirs. One."),
        ("One.", "One. Same.", "One. Other. Same.", "One. Other. Same."),
        ("One.\n\nTwo.", "One.\n\nMine. Two.", "One. More.\n\nTwo.", "One. More.\n\nMine. Two."),
        ("One.\n\nTwo.", "One.\n\nMine.\n\nTwo.", "One. More.\n\nTwo.", "One. More.\n\nMine.\n\nTwo."),
        ("One.\n", "One.\n\nRegards, Ann\n", "One.\n\nMore.\n", "One.\n\nMore.\n\nRegards, Ann\n"),
        ("One.\n\nTwo. Three.", "One.\n\nThree.", "One.\n\nTwo. New. Three.", "One.\n\nNew. Three."),
        ("One. Two.", "# Title\n\nOne. Two.", "New. One. Two.", "# Title\n\nNew. One. Two."),
        ("One. Two.", "One.\n\nTwo.", "One. Two, theirs.", "One.\n\nTwo, theirs."),
        ("1. Buy\n2. Sell", "1. Buy\n2. Sell it", "1. Ask\n2. Buy\n3. Sell", "1. Ask\n2. Buy\n3. Sell it"),
        ("- a\n- b", "- a\n- b\n- mine", "- a\n- b\n- new", "- a\n- b\n- mine\n- new"),
        ("- a\n- b", "- mine\n- a\n- b", "- new\n- a\n- b", "- mine\n- new\n- a\n- b"),
        ("One. Two. Three.", "Three. One. Two.", "One. Two. Three too.", "Three too. One. Two."),
        ("One. Two. Three.", "One. Two. Three too.", "Three. One. Two.", "Three too. One. Two."),
        ("A long\nline. Two.", "A short\nline. Two.", "A\nlong line. Two!", "A short\nline. Two!"),
        ("Yes. Yes. Yes.", "No. Yes. Yes.", "Yes. Yes. Maybe.", "No. Yes. Maybe."),
        ("1. Buy\n2. Go", "1. Buy\n2. Eat\n3. Go", "1. Ask\n2. Buy\n3. Go", "1. Ask\n2. Buy\n3. Eat\n4. Go"),
        ([1, 2, 3], [1, 9, 3], [1, 2, 8], [1, 9, 8]),
        ([0, 1, 0, 1], [1, 1, 0, 1], [0, 1, 0, 0], [1, 1, 0, 0]),
        ({"a": 1, "b": 1}, {"a": True, "b": 1}, {"a": 1, "c": 2}, {"a": True, "c": 2}),
    ],
)  # fmt: skip
def test_merges_without_a_clash(base, yours, theirs, merged):
    assert repr(merge(base, yours, theirs)) == repr((merged, []))


def test_the_hand_edit_wins_a_clash_and_the_rest_is_merged():
    assert merge("It costs 5. Go. End.", "It costs six. Go.", "It costs 7. Go now. The end.") == (
        "It costs six. Go now.",
        [
            Clash("sentence 1", "It costs 5.", "It costs six.", "It costs 7."),
            Clash("sentence 3", "End.", "", "The end."),
        ],
    )
    assert merge({"a": {"n": 1}, "b": "x"}, {"a": {"n": 2}, "b": "y"}, {"a": {"n": 3}}) == (
        {"a": {"n": 2}, "b": "y"},
        [Clash("a.n", "1", "2", "3"), Clash("b", "x", "y", "")],
    )


@pytest.mark.parametrize(
    ("base", "slip", "fix", "afresh", "replaced"),
    [
        (
            "We propose a new warehouse. The budget is $40,000 for the first year. Hiring starts in May.",
            "is $40,000",
            "must not exceed $40,000",
            "# Plan\n\nStaff will be hired from May. A warehouse is proposed. It stands by the port.\n\n"
            "First-year spending is budgeted at $55,000. Questions go to Ann.",
            "First-year spending is budgeted at $55,000.",
        ),
        (
            "새 창고를 제안합니다. 첫해 예산은 4천만 원입니다. 채용은 5월에 시작합니다.",
            "원입니다",
            "원을 넘지 않습니다",
            "5월부터 직원을 채용합니다. 창고를 새로 짓습니다. 항구 옆입니다. "
            "예산으로 첫해에 5천만 원을 씁니다. 끝.",
            "예산으로 첫해에 5천만 원을 씁니다.",
        ),
    ],
)
def test_a_sentence_finds_its_place_in_a_text_written_afresh(base, slip, fix, afresh, replaced):
    yours = base.replace(slip, fix)
    merged, clashes = merge(base, yours, afresh)
    assert merged == afresh.replace(replaced, sentences(yours)[1])
    assert [clash.theirs for clash in clashes] == [replaced]


@pytest.mark.parametrize(
    ("base", "yours", "theirs"),
    [
        ("It costs 5 and Ann leads.", "It costs 5 and Anne leads.", "It costs 5. Ann leads."),
        ("Ann leads. Risks are low.", "Anne leads. Risks are low.", "Ann leads, and risks are low."),
        ("", "Legal must approve this.", "Legal must approve this plan."),
    ],
    ids=["split", "joined", "added"],
)
def test_what_they_say_in_other_sentences_does_not_stand_twice(base, yours, theirs):
    merged, [clash] = merge(f"Hello. {base} Bye.", f"Hello. {yours} Bye.", f"Hello. {theirs} Bye. More.")
    assert (merged, clash.theirs) == (f"Hello. {yours} Bye. More.", theirs)


class Task(BaseModel):
    title: str
    days: int = 1
    done: bool = False


class Plan(BaseModel):
    tasks: list[Task] = []
    tags: set[str] = set()
    span: tuple[int, int] = (0, 0)
    notes: dict[int, str] = {}
    counts: collections.Counter[str] = collections.Counter()


def merged_plan(*plans):
    kind = value_type(Plan)
    tree, clashes = merge(*map(kind.to_tree, plans))
    assert tree == kind.to_tree(kind.load(tree))
    return kind.load(tree), clashes


def test_models_merge_by_field_and_inside_items():
    book, pack = Task(title="Book the flight"), Task(title="Pack")
    assert merged_plan(
        Plan(tasks=[book], tags={"a", "b"}, notes={1: "One. Two."}),
        Plan(
            tasks=[Task(title=book.title, done=True)],
            tags={"b", "m"},
            span=(1, 0),
            notes={1: "One! Two."},
            counts={"m": 1},
        ),
        Plan(
            tasks=[pack, Task(title=book.title, days=2)],
            tags={"a", "b", "t"},
            span=(0, 2),
            notes={1: "One. Two!", 2: "x"},
            counts={"t": 1},
        ),
    ) == (
        Plan(
            tasks=[pack, Task(title=book.title, days=2, done=True)],
            tags={"b", "m", "t"},
            span=(1, 2),
            notes={1: "One! Two!", 2: "x"},
            counts={"t": 1, "m": 1},
        ),
        [],
    )


def test_a_field_does_not_pass_to_another_item_in_the_same_place():
    done = Task(title="Book the flight", done=True)
    merged, clashes = merged_plan(
        Plan(tasks=[Task(title=done.title)]),
        Plan(tasks=[done]),
        Plan(tasks=[Task(title="Rent a car", days=3)]),
    )
    assert (merged.tasks, [clash.place for clash in clashes]) == ([done], ["tasks[0]"])


@pytest.mark.parametrize("kind", ["reworded", "unrelated", "repeated"])
def test_comparisons_grow_with_the_length(kind, monkeypatch):
    calls = []
    likeness = Alignment.likeness
    monkeypatch.setattr(Alignment, "likeness", lambda *given: calls.append(1) or likeness(*given))

    def comparisons(length):
        rng = random.Random(0)
        base = [sentence(rng, ENGLISH) if kind != "repeated" else f"Step {at % 3}." for at in range(length)]
        theirs = [
            reworded(text, "new") if kind != "unrelated" else sentence(rng, KOREAN) for text in base[1:]
        ]
        calls.clear()
        assert merge(" ".join(base), " ".join([*base, "Mine."]), " ".join(theirs))[0].count("Mine.") == 1
        return len(calls)

    assert comparisons(1000) < 12 * comparisons(100)
