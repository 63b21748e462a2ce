"""What a conversation stores for good: the entries of its log, and the reading of each utterance.

Stores hold these by field name. Add fields with defaults; never rename one or change its meaning.
"""

from datetime import date, datetime
from typing import Literal, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

from lineage.nodes.values import Value
from lineage.nodes.values.types import Item

MAX_UTTERANCE = 20_000
OWN_LANGUAGES = ("en", "ko")
"""Those that are read and worded with no model."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


R = TypeVar("R", bound=BaseModel)


def revived(cls: type[R], stored: object) -> R:
    """A run shows a record as plain data once its class has gained a field. This gives it its class back."""
    return stored if isinstance(stored, cls) else cls.model_validate(stored)


class Source(Record):
    """Where a fact came from. An edit has neither a turn nor words."""

    entry: int
    turn: int | None = None
    words: str | None = None
    day: date | None = None
    """That of the turn or edit, which rules read as `today`."""


class Terms(Record):
    """What one request of a conversation asks for."""

    scope: int = 0
    task: str | None = None
    values: dict[str, Value] = {}
    sources: dict[str, Source] = {}


class Standing(Record):
    """Where the requests stood when an entry was made. Only a whole run can tell, so it is recorded."""

    scope: int = 0
    agreed: Terms | None = None
    """That request as it was last finished."""
    finished: bool = False
    shown: str | None = None
    """The token of the read-back that the entry answers."""
    revisited: bool = False
    """A rewrite had brought that request up again."""
    resumes: int | None = None
    """The interrupted request that the entry goes on with."""
    target: Terms | None = None
    """The earlier request that the words ask to change or cancel."""


class Utterance(Record):
    """What the user said, with all the context it is read in, so that no reading depends on another."""

    text: str
    at: datetime
    task: str | None = None
    """The task the host chose, which outranks the words."""
    during: str | None = None
    """The task that was under way."""
    asked: tuple[str, ...] = ()
    offered: dict[str, tuple[str, ...]] = {}
    shown: str | None = None
    """The digest of our own offer, which a "yes" is bound to. None for a host's offer, which stands."""
    seen: int | None = None
    """For a dialogue that searches a database, that database's revision at the time."""
    facts: dict[str, Value] = {}
    """The facts as they stood, but for very long ones. Like the next three, they are for a model."""
    question: str | None = None
    pending: dict[str, tuple[str, ...]] = {}
    """What the host offered in earlier turns, and is still open."""
    foreign: str | None = None
    """The conversation's language, if it was neither English nor Korean."""
    standing: Standing | None = None


class FactEdit(Record):
    """Facts set directly. None clears a slot."""

    facts: dict[str, Value | None]
    task: str | None = None
    seen: int | None = None
    at: datetime | None = None
    standing: Standing | None = None
    confirms: bool = False
    """It is a host's button: a yes to `standing.shown`."""


Action: TypeAlias = Literal[
    "set",  # replaces what the slot held; ANY is "no preference"
    "add",
    "remove",  # from a list, or a single value that was denied
    "clear",
    "increase",
    "decrease",
    "scale",  # value: the factor
    "copy",  # the value of `source`
    "swap",  # with `source`
    "lasts",  # value: how long after the date in the first slot the second is
    "replace",  # in whichever of the slots holds `replaces`
    "assign",  # value: the slot that the words in doubt were for
    "select",  # value: the index of one of the offers
    "confirm",
    "refuse",
    "cancel",
    "new_request",
    "task",  # value: its name
    "aside",  # value: its kind; for "faq", `replaces` is a phrase of the entry
    "items",  # the changes in `items`, to a repeated group
]
AsideKind: TypeAlias = Literal["options", "why", "summary", "repeat", "skip", "back", "person", "faq"]
ASIDE_KINDS: tuple[AsideKind, ...] = get_args(AsideKind)


class ItemChange(Record):
    """One thing that words ask of a repeated group. Which items it reaches depends on those held by then."""

    verb: Literal["add", "name", "answer", "change", "remove"]
    """To "name" an item adds it or fills one in. An "answer" is a change that was not called one."""
    parts: Item = {}
    count: int | None = None
    without: Item = {}
    """Values that the item is not to have."""
    which: Item = {}
    """With the next three, what picks out the items to change or remove."""
    position: int | None = None
    how_many: int | None = None
    scope: Literal["all", "rest"] | None = None


class Command(Record):
    """One thing that `words` ask for. With several `slots`, the words alone do not say which is meant."""

    action: Action
    words: str
    slots: tuple[str, ...] = ()
    value: Value | None = None
    alternatives: tuple[Value, ...] = ()
    """Other values that the words may mean; the user is asked."""
    problem: str | None = None
    """Why words that were meant for the slot are no value."""
    replaces: str | None = None
    unsure: bool = False
    """The value is offered to the user rather than taken."""
    source: str | None = None
    """The slot whose value a copy, a swap or a change starts from; of a group, the part with a `problem`."""
    items: tuple[ItemChange, ...] = ()


Reason: TypeAlias = Literal[
    "unknown_slot", "not_said", "does_not_fit", "unsupported", "disagrees", "unreadable"
]


class Dropped(Record):
    """Something a model claimed that was not believed."""

    slot: str
    value: str
    words: str
    reason: Reason


Move: TypeAlias = Literal["yes", "no", "hedge", "another", "change", "cancel", "keep"]
"""What an utterance does to a whole request."""


class Reading(Record):
    """What one utterance asks for."""

    commands: tuple[Command, ...] = ()
    language: str | None = None
    sentence: bool = False
    """Whether there was enough of the language to switch to it; a bare name or number is not."""
    offers: dict[str, tuple[Value, ...]] = {}
    """The values of what the host offered."""
    reader: Literal["built-in", "model"] = "built-in"
    dropped: tuple[Dropped, ...] = ()
    move: Move | None = None
