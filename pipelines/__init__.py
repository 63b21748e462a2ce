"""`Dialogue`, and the pipelines that come with lineage."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineage.pipelines.agenda.assistant import schedule
    from lineage.pipelines.agenda.tools import ScheduleTools
    from lineage.pipelines.conversation import Conversation
    from lineage.pipelines.dialogue import Dialogue
    from lineage.pipelines.reply import Reply
    from lineage.pipelines.telehealth.graph import memo
    from lineage.pipelines.trip_plan import travel

__all__ = ["Conversation", "Dialogue", "Reply", "ScheduleTools", "memo", "schedule", "travel"]

# No module is named as its pipeline: importing it would replace the pipeline in this namespace.
_HOMES = {
    "Conversation": "conversation",
    "Dialogue": "dialogue",
    "Reply": "reply",
    "ScheduleTools": "agenda.tools",
    "memo": "telehealth.graph",
    "schedule": "agenda.assistant",
    "travel": "trip_plan",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
