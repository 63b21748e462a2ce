"""`Dialogue`, and the dialogues that come with lineage."""

from importlib import import_module
from typing import TYPE_CHECKING

from lineage.pipelines.conversation import Conversation
from lineage.pipelines.dialogue import Dialogue
from lineage.pipelines.reply import Reply

if TYPE_CHECKING:
    from lineage.pipelines.trip_plan import travel

__all__ = ["Conversation", "Dialogue", "Reply", "travel"]

# No module is named as its dialogue: importing it would replace the dialogue in this namespace.
_BUILT_IN = {"travel": "trip_plan"}


def __getattr__(name: str) -> Dialogue:
    if name not in _BUILT_IN:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    dialogue: Dialogue = getattr(import_module(f"{__name__}.{_BUILT_IN[name]}"), name)
    return dialogue
