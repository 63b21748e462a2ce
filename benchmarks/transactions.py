"""A seeded user who corrects, digresses, hedges, undoes, rewrites and restarts, with crashes in between.

The user knows only the replies' text, and keeps their own account of what they agreed to. The bank keeps
another. After every step the two must be the same.
"""

import random
import re
import runpy
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import click

from benchmarks import report
from lineage.pipelines import Conversation, Reply
from lineage.workspace import timeline_of

FAULTS = ("unconfirmed", "lost", "doubled")
_STEPS = 14
_CRASH_RATE = 0.2
_PAYEES = {
    "en": {"Ann": "ann", "Bob": "bob", "Mom": "mom"},
    "ko": {"영희": "ann", "철수": "bob", "엄마": "mom"},
}
_WORDS = {
    "request": (["send {amount} to {payee}", "pay {payee} {amount}"], ["{payee}한테 {amount} 보내줘"]),
    "yes": (["yes", "Yes, please.", "ok go ahead", "that's right"], ["네", "네, 맞아요", "응 진행해줘"]),
    "no": (["no", "no, that's wrong"], ["아니요", "아뇨"]),
    "hedge": (
        [
            "yes?",
            "maybe",
            "I think so",
            "yes, if it's free",
            "ok wait",
            "sure, but not yet",
            "is that right?",
        ],
        ["네?", "글쎄요", "아마도요", "수수료 없으면 네", "네 잠깐만요", "맞나요?"],
    ),
    "correct": (
        ["yes, but make it {amount}", "no, {amount}"],
        ["네 근데 {amount}으로 해주세요", "아니 {amount}"],
    ),
    "digress": (
        ["my rent is {amount}", "nice weather today", "what do you have so far?", "thanks"],
        ["월세가 {amount}이에요", "날씨 좋네요", "다시 말해 주세요", "감사합니다"],
    ),
    "restart": (["start over", "never mind"], ["처음부터 다시"]),
    "another": (["another one", "I'd like to make another transfer"], ["하나 더", "이체 하나 더 할게요"]),
    "change": (["change the transfer to {payee}"], ["{payee} 이체 변경할게요"]),
    "cancel": (["cancel the transfer to {payee}", "cancel"], ["{payee} 이체 취소해 주세요"]),
}
_ASKED = {"yes": 8, "button": 2, "no": 1, "hedge": 3, "correct": 2, "digress": 1, "restart": 1}
_AT_REST = {
    "another": 3,
    "request": 3,
    "change": 2,
    "cancel": 2,
    "digress": 2,
    "correct": 1,
    "restart": 1,
    "yes": 1,
}
_ANY_TIME = {"undo": 1.5, "rewrite": 2, "edit": 1}
_READ_BACK = re.compile(r"^- (?:payee|받는 분): (\w+)\n- (?:amount|금액): \$?([\d,]+)", re.M)


class Crash(BaseException):
    """The process is gone: nothing more reaches the store or the bank."""


@cache
def example() -> dict:
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / "transfer.py"))


@dataclass
class Fuse:
    """Counts the moments before and after each write to the store or the bank, and blows at one of them."""

    left: int | None = None

    def around(self, write: Callable, *arguments: object) -> object:
        self._tick()
        result = write(*arguments)
        self._tick()
        return result

    def _tick(self) -> None:
        if self.left is not None:
            self.left -= 1
            if self.left < 0:
                raise Crash


@dataclass
class Bank:
    fuse: Fuse
    rows: list[tuple[str, int]] = field(default_factory=list)
    created: list[tuple[str, int]] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)

    def apply(self, key: str, old: object, new: object, idempotency_key: str) -> object:
        return self.fuse.around(self._write, old, new, idempotency_key)

    def _write(self, old, new, idempotency_key: str) -> None:
        if idempotency_key in self.keys:
            return
        self.keys.add(idempotency_key)
        with suppress(ValueError):
            self.rows.remove(old and (old.payee, int(old.amount.amount)))
        if new:
            self.rows.append((new.payee, int(new.amount.amount)))
            self.created.append(self.rows[-1])


@dataclass(frozen=True)
class Mind:
    """What an undo takes back. A payee is named in one request only, and so tells the requests apart."""

    agreed: dict[str, int] = field(default_factory=dict)
    requests: tuple[tuple[int, str], ...] = ()
    """The turn that named each payee."""
    turns: int = 0


class User:
    def __init__(self, seed: int, store: str) -> None:
        self.random, self.fuse = random.Random(seed), Fuse()
        self.language = "ko" if seed % 2 else "en"
        self.bank = Bank(self.fuse)
        target = example()["Bank"]("")
        target.apply = self.bank.apply
        self.open = partial(example()["transfer"].open, f"user {seed}", store, {"bank": target})
        self.minds, self.ever_agreed, self.text = [Mind()], set(), ""
        self.token: str | None = None
        self.counts: Counter[str] = Counter()
        self.log: list[str] = []

    def talk(self) -> Counter[str]:
        """How often each thing was done, and the faults at which the conversation was stopped."""
        for step in range(_STEPS):
            kind, act, mind = self._next()
            self.text = self._despite_a_crash(partial(act, idempotency_key=str(step))).text
            self.minds = self.minds[:-1] if mind is None else [*self.minds, mind]
            self.counts[kind] += 1
            self.log[-1] += f" -> {self.text!r}"
            if faults := self._faults():
                return self.counts + faults
        return self.counts

    def _next(self) -> tuple[str, Callable[..., Reply], Mind | None]:
        mind, payees = self.minds[-1], _PAYEES[self.language]
        shown, named = _READ_BACK.search(self.text), [payee for _, payee in mind.requests]
        unused = [payee for payee in payees if payee not in named]
        weights = (_ASKED if shown else _AT_REST) | _ANY_TIME
        if re.search(r"Who is it for|누구에게", self.text) or not named:
            weights = {"request": 6, "digress": 1, "yes": 1} | (_ANY_TIME if named else {})
        elif re.search(r"like to change|바꿀까요|How much|얼마를", self.text):
            weights = {"correct": 6, "restart": 1, "yes": 1} | _ANY_TIME
        # A new payee said to an open request would replace the one that identifies it.
        if not unused or not re.search(
            r"Who is it for|누구에게|Done\.$|완료했어요\.$|else\?|있으신가요|^$", self.text
        ):
            weights.pop("request", None)
        standing = [payee for payee in named if payees[payee] in mind.agreed]
        weights = {
            kind: each for kind, each in weights.items() if standing or kind not in ("change", "cancel")
        }
        kind = self.random.choices(list(weights), list(weights.values()))[0]
        payee = self.random.choice(unused if kind == "request" else standing or named or unused)
        number = self.random.randrange(2, 900)
        amount = f"${number}" if self.language == "en" else f"{number}만원"
        if kind in ("yes", "button") and shown:
            mind = self._agreeing(mind, payees[shown[1]], int(shown[2].replace(",", "")))
        self.log.append(kind)
        if kind == "undo":
            return kind, Conversation.undo, None
        if kind == "button":
            return kind, partial(Conversation.confirm, token=self.token), mind
        if kind == "edit":
            return kind, partial(Conversation.edit, facts={"amount": amount}), mind
        turn, payee = self.random.choice(mind.requests) if kind == "rewrite" else (mind.turns, payee)
        phrases = _WORDS["request" if kind == "rewrite" else kind][self.language == "ko"]
        text = self.random.choice(phrases).format(amount=amount, payee=payee)
        self.log[-1] += f" {turn} {text!r}"
        if kind == "rewrite":
            return kind, partial(Conversation.rewrite, turn=turn, text=text), mind
        requests = (*mind.requests, (turn, payee)) if kind == "request" else mind.requests
        return kind, partial(Conversation.say, text=text), replace(mind, requests=requests, turns=turn + 1)

    def _agreeing(self, mind: Mind, payee: str, amount: int) -> Mind:
        self.counts["confirmed"] += 1
        agreed = {name: each for name, each in mind.agreed.items() if name != payee}
        if not re.search(r"cancel it\?|취소할까요", self.text):
            agreed[payee] = amount
            self.ever_agreed.add((payee, amount))
        return replace(mind, agreed=agreed)

    def _despite_a_crash(self, act: Callable[[Conversation], Reply]) -> Reply:
        """As a host does, it sends the request again with its key."""
        if self.random.random() < _CRASH_RATE:
            with self.open() as chat:
                backend = timeline_of(chat.workspace).store.backend
                backend.write, self.fuse.left = (
                    partial(self.fuse.around, backend.write),
                    self.random.randrange(8),
                )
                try:
                    act(chat)
                except Crash:
                    self.counts["crashes"] += 1
                finally:
                    del backend.write
                    self.fuse.left = None
        with self.open() as chat:
            reply = act(chat)
        self.token = reply.token
        return reply

    def _faults(self) -> Counter[str]:
        agreed, rows = self.minds[-1].agreed.items(), self.bank.rows
        return +Counter(
            unconfirmed=len({*rows} - agreed | {*self.bank.created} - self.ever_agreed),
            lost=len(agreed - {*rows}),
            doubled=len(rows) - len({*rows}),
        )


def _talk(seed: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as store:
        user = User(seed, store)
        counts = user.talk()
    if any(counts[fault] for fault in FAULTS):
        click.echo("\n  ".join([f"Seed {seed}:", *user.log]), err=True)
    return counts


@click.command()
@click.option("--conversations", default=1000, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=0, show_default=True, help="Of the first conversation.")
@click.option("--processes", type=click.IntRange(1), help="Default: one for each core.")
@report.out_option
def command(conversations: int, seed: int, processes: int | None, out: Path) -> None:
    """Check that exactly what a simulated user confirmed is applied, through undos, rewrites and crashes."""
    total: Counter[str] = Counter()
    with ProcessPoolExecutor(processes) as pool:
        talks = [pool.submit(_talk, each) for each in range(seed, seed + conversations)]
        for talk in report.progress(talks, "conversations"):
            total += talk.result()
    counts = {name: total[name] for name in (*sorted(total.keys() - {*FAULTS}), *FAULTS)}
    report.table(f"{conversations:,} conversations", ["", "count"], counts.items())
    report.save(out, "transactions", {"conversations": conversations, "seed": seed, "counts": counts})
    if any(total[fault] for fault in FAULTS):
        raise click.ClickException("The bank does not have what the user confirmed.")
