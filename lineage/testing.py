"""A model for tests: no server, no key, and answers that you choose."""

from lineage.model.scripted import ScriptedModel, ToolCall

__all__ = ["ScriptedModel", "ToolCall"]
