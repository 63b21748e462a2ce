"""The one door to the readers."""

from datetime import datetime

from lineage.nodes.values.types import Found, Kind


def find(kind: Kind, text: str, *, now: datetime, asked: bool = False) -> list[Found]:
    """Every value of `kind` in `text`, in order. `asked` lets looser readings count."""
    raise NotImplementedError
