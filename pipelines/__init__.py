"""`Dialogue`, and the pipelines that come with lineage."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineage.pipelines.builtin.memo.graph import memo
    from lineage.pipelines.builtin.memo.revising import revising_memo
    from lineage.pipelines.builtin.schedule.assistant import schedule
    from lineage.pipelines.builtin.schedule.tools import ScheduleTools
    from lineage.pipelines.builtin.travel.plan import travel
    from lineage.pipelines.conversation import Conversation
    from lineage.pipelines.dialogue import Dialogue
    from lineage.pipelines.reply import Reply

__all__ = [
    "Conversation",
    "Dialogue",
    "Reply",
    "ScheduleTools",
    "memo",
    "revising_memo",
    "schedule",
    "travel",
]

_HOMES = {
    "Conversation": "conversation",
    "Dialogue": "dialogue",
    "Reply": "reply",
    "ScheduleTools": "builtin.schedule.tools",
    "memo": "builtin.memo.graph",
    "revising_memo": "builtin.memo.revising",
    "schedule": "builtin.schedule.assistant",
    "travel": "builtin.travel.plan",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
