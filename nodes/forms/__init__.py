"""Forms, and reading them from files, dicts and pydantic models."""

from lineage.nodes.forms.form import Form as Form
from lineage.nodes.forms.slot import Slot as Slot
from lineage.nodes.forms.slot import SlotType as SlotType
from lineage.nodes.forms.spec import Task as Task
