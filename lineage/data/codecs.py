"""Arrays and tables as trees: `{"$tag": {"about": a summary, "data": the library's own format in base64}}`.

Their classes are known by name, so a library is imported only when one of its values is written or read.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from lineage.base.extras import imported

CODECS = {
    "$array": "arrays",
    "$scalar": "arrays",
    "$table": "tables",
    "$frame": "frames",
    "$series": "frames",
}
"""For `$NAME`, the module here that has `write_NAME(value, encode)` and `read_NAME(payload, decode)`."""
_TAGS = {
    ("numpy", "ndarray"): "$array",
    ("numpy", "memmap"): "$array",
    ("pyarrow", "Table"): "$table",
    ("pandas", "DataFrame"): "$frame",
    ("pandas", "Series"): "$series",
}


def codec_tag(cls: Any) -> str | None:
    """Not for a subclass, such as a masked array, which would come back without what it adds."""
    if not isinstance(cls, type):
        return None
    library = str(cls.__module__).partition(".")[0]
    if library == "numpy" and any(base.__name__ == "generic" for base in cls.__mro__):
        return "$scalar"
    return _TAGS.get((library, cls.__name__))


def write(tag: str, value: Any, encode: Callable[[Any], Any]) -> Any:
    """`encode` makes trees of the plain values inside, such as a frame's labels."""
    return {tag: _function("write", tag)(value, encode)}


def read(tag: str, payload: Any, decode: Callable[[Any], Any]) -> Any:
    return _function("read", tag)(payload, decode)


def _function(verb: str, tag: str) -> Any:
    module, purpose = CODECS[tag], f"A stored {tag[1:]}"
    if module != "tables":
        imported("numpy" if module == "arrays" else "pandas", "data", purpose)
    if module != "arrays":
        imported("pyarrow", "data", purpose)
    return getattr(import_module(f"lineage.data.{module}"), f"{verb}_{tag[1:]}")
