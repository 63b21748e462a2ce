"""What `accumulate` knows after an entry. One is stored per entry, so nothing here grows with the log."""

from typing import Literal

from pydantic import Field

from lineage.base.hashing import tagged_hash
from lineage.nodes.entries import Record, Terms
from lineage.nodes.entries import Source as Source
from lineage.nodes.values import Value, as_text
from lineage.nodes.values.types import Item


class Doubt(Record):
    """Words that were meant for a slot and gave it no value: they are invalid, or could mean several."""

    slot: str
    words: str
    problem: str | None = None
    options: tuple[Value, ...] = ()
    others: dict[str, tuple[Value, ...]] = Field(default_factory=dict)
    """The other slots that the words may be for, each with its options, to be offered in turn."""
    half: Value | None = None
    """The day or the time of a `datetime`, until the other is said."""
    draft: Value | None = None
    """A group's items as they would be but for the part that was refused, until that is said again."""

    def next_offer(self) -> list["Doubt"]:
        """What is left of the doubt once its slot is ruled out."""
        rest = list(self.others.items())
        return [
            Doubt(slot=name, words=self.words, options=each, others=dict(rest[1:])) for name, each in rest[:1]
        ]


class Aside(Record):
    """Something that the user asked about the conversation, which the reply answers."""

    kind: str
    """An `AsideKind`; "passed" if a doubt was dropped, "undone" if a group was put back; or "opening"."""
    slot: str | None = None
    about: str | None = None


class Repair(Record):
    asides: tuple[Aside, ...] = ()
    """Those of the last entry."""
    slot: str | None = None
    tries: int = 0
    """How many turns in a row have tried to answer the question for `slot`."""
    was_try: bool = False
    """Whether the last entry was one of them."""
    earlier: dict[str, Value | None] = Field(default_factory=dict)
    """Each repeated group before its last change, to go back to."""


class Retelling(Record):
    """What a reply in a language that only a model knows is made from."""

    sample: str
    """Some of the user's words in it."""
    event: str | None = None
    changes: dict[str, Value | None] = Field(default_factory=dict)
    repair: Repair = Repair()
    facts: dict[str, Value] = Field(default_factory=dict)
    """All of them, if there is an aside to answer."""


class Parked(Terms):
    """A request that is set aside while another is dealt with."""

    agreed: Terms | None = None
    is_rewritten: bool = False
    """It is no longer what it was when the conversation moved on, so it has to be brought up again."""


class State(Record):
    request: int = 0
    """The position of the entry that began the present request."""
    turns: int = 0
    task: str | None = None
    language: str = "en"
    language_settled: bool = False
    values: dict[str, Value] = Field(default_factory=dict)
    """In the form's order. Those whose condition has lapsed stay here, to come back with it."""
    definite: dict[str, Value] = Field(default_factory=dict)
    """What lookups read: `values` with the form's defaults, and without `ANY`."""
    sources: dict[str, Source] = Field(default_factory=dict)
    offers: dict[str, tuple[Value, ...]] = Field(default_factory=dict)
    """What the host offered, until it is accepted, refused or superseded."""
    doubts: tuple[Doubt, ...] = ()
    """The options of the first are our own offer."""
    tries: dict[str, int] = Field(default_factory=dict)
    """How often each slot was asked for in vain, up to the count at which the question changes."""
    repair: Repair = Repair()
    changed: tuple[str, ...] = ()
    """The slots that the last entry set or cleared."""
    unneeded: dict[str, Item] = Field(default_factory=dict)
    """By `group.part`, the item that the last entry gave a part which it cannot have."""
    event: str | None = None
    """What else the last entry did: "new_request", "cancel", "task", or "unheard" if nothing."""
    retelling: Retelling | None = None
    scope: int = 0
    """The id of the present request. Unlike `request`, it stays when the user starts over."""
    begun: int = 0
    """The id of the newest request."""
    agreed: Terms | None = None
    """The present request as it was last finished."""
    yes: str | None = None
    """The token that the last entry said yes to."""
    phase: Literal["changing", "cancelling", "cancelled"] | None = None
    """What the user has asked of a request that was finished."""
    remark: str | None = None
    """The phrase that answers what the last entry did to the request as a whole."""
    parked: tuple[Parked, ...] = ()
    away_from: int | None = None
    """The request that the last entry was about, when a rewritten one is shown in its place."""
    spoken: str | None = None
    """The user's language. `language`, which branches read, stays that of what was read back."""


def shown_digest(doubts: tuple[Doubt, ...]) -> str | None:
    """The digest of the offer that these doubts put to the user, if they put one."""
    if not doubts or not doubts[0].options:
        return None
    return tagged_hash("offer", doubts[0].slot, *map(spell, doubts[0].options))


def spell(value: Value) -> str:
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
