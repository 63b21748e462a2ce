"""Forms, and reading them from files, dicts and pydantic models."""

from lineage.nodes.forms.form import Form, Task
from lineage.nodes.forms.slot import Problem, Slot, SlotType

__all__ = ["Form", "Problem", "Slot", "SlotType", "Task"]
