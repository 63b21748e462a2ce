"""pyarrow's tables as Arrow IPC streams, with the same bytes for the same content.

Arrow writes buffers as they lie in memory, with whatever is under a null or beside a slice.
So each column is built afresh first.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lineage.data.classes import NotData

_Convert = Callable[[Any], Any]
_MOST_COLUMNS_SHOWN = 12


def write_table(table: Any, encode: _Convert) -> dict[str, Any]:
    columns = [f"{field.name}: {field.type}" for field in table.schema]
    return {"about": summary("table", table.num_rows, columns), "data": to_text(table)}


def read_table(payload: dict[str, Any], decode: _Convert) -> Any:
    return from_text(payload["data"])


def summary(kind: str, rows: int, columns: list[str]) -> str:
    more = len(columns) - _MOST_COLUMNS_SHOWN
    shown = columns[:_MOST_COLUMNS_SHOWN] + [f"and {more:,} more"] * (more > 0)
    return f"{kind} of {rows:,} row{'s' * (rows != 1)} ({', '.join(shown)})"


def to_text(table: Any) -> str:
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(_afresh(column.combine_chunks()))
        except pa.ArrowException as error:
            raise NotData(f"its column {name!r} of {column.type} cannot be written ({error})") from None
    fields = [field.with_metadata(_sorted(field.metadata)) for field in table.schema]
    schema = pa.schema(fields, _sorted(table.schema.metadata))
    # A table with no columns still has rows.
    rows = pa.Array.from_buffers(pa.struct(fields), table.num_rows, [None], children=columns)
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(metadata_version=pa.ipc.MetadataVersion.V5)
    with pa.ipc.new_stream(sink, schema, options=options) as stream:
        stream.write_batch(pa.RecordBatch.from_struct_array(rows))
    return base64.b64encode(sink.getvalue()).decode()


def from_text(text: str) -> Any:
    return pa.ipc.open_stream(base64.b64decode(text)).read_all()


def _sorted(metadata: dict[bytes, bytes] | None) -> dict[bytes, bytes]:
    """Without the versions that `Table.from_pandas` notes."""
    kept = dict(sorted((metadata or {}).items()))
    with suppress(KeyError, ValueError, AttributeError):
        noted: Iterable[tuple[str, Any]] = json.loads(kept[b"pandas"]).items()
        kept[b"pandas"] = json.dumps(
            {key: value for key, value in noted if key not in ("creator", "pandas_version")}
        ).encode()
    return kept


def _afresh(array: Any) -> Any:
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, _afresh(array.storage))
    if types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(
            _afresh(array.indices), _afresh(array.dictionary), ordered=kind.ordered
        )
    if types.is_string_view(kind) or types.is_binary_view(kind):
        return _afresh(array.cast(pa.large_binary())).cast(kind)
    if types.is_nested(kind) or types.is_run_end_encoded(kind):
        return _nested(array)
    if types.is_floating(kind):
        array = pc.if_else(pc.is_nan(array), pa.scalar(float("nan")).cast(kind), array)
    return array.take(pa.arange(0, len(array)))  # which writes zeros for a null


def _nested(array: Any) -> Any:
    kind, types = array.type, pa.types
    buffers = [_afresh(array.is_valid()).buffers()[1] if array.null_count else None]
    if types.is_struct(kind):
        children = array.flatten()
    elif types.is_fixed_size_list(kind):
        # A null takes up as many places as a list does.
        inside = array.values.slice(array.offset * kind.list_size, len(array) * kind.list_size)
        if array.null_count and kind.list_size:
            places = pa.arange(0, len(inside))
            inside = inside.take(
                pc.if_else(array.is_valid().take(pc.divide(places, kind.list_size)), places, None)
            )
        children = [inside]
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
        lists = array.view(pa.list_(kind.field(0))) if types.is_map(kind) else array
        lengths = lists.value_lengths().fill_null(0)
        offsets = pc.cumulative_sum(pa.concat_arrays([pa.array([0], lengths.type), lengths]))
        buffers.append(offsets.buffers()[1])
        children = [lists.flatten()]
    else:
        raise pa.ArrowNotImplementedError("cast it to a plainer type")
    return pa.Array.from_buffers(kind, len(array), buffers, children=list(map(_afresh, children)))
