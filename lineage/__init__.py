"""A runtime for language-model work that gets revised: an edit replays only what it reaches."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from lineage.errors import (
    DefinitionError,
    EffectConflict,
    HeadMoved,
    InputError,
    LimitReached,
    LineageError,
    ModelError,
    StoreError,
)

if TYPE_CHECKING:
    from lineage.churn.comparing import compare
    from lineage.data.editing import DELETE
    from lineage.data.previous import Previous
    from lineage.execution.asking import ask
    from lineage.execution.calls import record_call
    from lineage.execution.events import Event
    from lineage.execution.steps import step
    from lineage.execution.telemetry import opentelemetry_spans
    from lineage.history.run import Run, RunFailed, Waiting
    from lineage.model import Model
    from lineage.model.wrapping import wrap
    from lineage.pipeline import Pipeline
    from lineage.workspace import Workspace

__all__ = [
    "DELETE",
    "DefinitionError",
    "EffectConflict",
    "Event",
    "HeadMoved",
    "InputError",
    "LimitReached",
    "LineageError",
    "Model",
    "ModelError",
    "Pipeline",
    "Previous",
    "Run",
    "RunFailed",
    "StoreError",
    "Waiting",
    "Workspace",
    "ask",
    "compare",
    "opentelemetry_spans",
    "record_call",
    "step",
    "wrap",
]

# Loaded on first use, so that `lineage --help` starts at once.
_HOMES = {
    "DELETE": "lineage.data.editing",
    "Event": "lineage.execution.events",
    "Model": "lineage.model",
    "Pipeline": "lineage.pipeline",
    "Previous": "lineage.data.previous",
    "Run": "lineage.history.run",
    "RunFailed": "lineage.history.run",
    "Waiting": "lineage.history.run",
    "Workspace": "lineage.workspace",
    "ask": "lineage.execution.asking",
    "compare": "lineage.churn.comparing",
    "opentelemetry_spans": "lineage.execution.telemetry",
    "record_call": "lineage.execution.calls",
    "step": "lineage.execution.steps",
    "wrap": "lineage.model.wrapping",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'lineage' has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
