"""pandas' frames as Arrow tables, with a note of each dtype.

`Table.from_pandas` is not used: what comes back from it differs in dtypes, labels and kinds of null.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineage.data.classes import NotData
from lineage.data.tables import from_text, summary, to_text

_Convert = Callable[[Any], Any]
_Note = dict[str, Any]
_NULLS = {"NoneType": None, "float": np.nan, "float64": np.nan, "NAType": pd.NA, "NaTType": pd.NaT}


def write_frame(frame: Any, encode: _Convert) -> _Note:
    columns = list(frame.items())
    return {
        "about": summary("data frame", len(frame), [f"{label}: {each.dtype}" for label, each in columns]),
        "labels": _write_index(frame.columns, encode, "column labels"),
        "index": _write_index(frame.index, encode, "index"),
        "attrs": encode(frame.attrs),
        **_write_columns([(f"column {label!r}", each) for label, each in columns], encode),
    }


def read_frame(payload: _Note, decode: _Convert) -> Any:
    index = _read_index(payload["index"], decode)
    frame = pd.DataFrame(
        dict(enumerate(_read_columns(payload, decode))), pd.RangeIndex(len(index)), copy=True
    )
    frame.index, frame.columns = index, _read_index(payload["labels"], decode)
    frame.attrs = decode(payload["attrs"])
    return frame


def write_series(series: Any, encode: _Convert) -> _Note:
    return {
        "about": summary("series", len(series), [str(series.dtype)]),
        **_write_name(series.name, encode),
        "index": _write_index(series.index, encode, "index"),
        "attrs": encode(series.attrs),
        **_write_columns([("series" if series.name is None else f"series {series.name!r}", series)], encode),
    }


def read_series(payload: _Note, decode: _Convert) -> Any:
    series = _read_columns(payload, decode)[0].copy()
    series.index = _read_index(payload["index"], decode)
    series.name = _read_index(payload["label"], decode)[0] if "label" in payload else decode(payload["name"])
    series.attrs = decode(payload["attrs"])
    return series


def _write_name(name: Any, encode: _Convert) -> _Note:
    """A frame's row is named by its label, which may be of a class that only an index can hold."""
    if isinstance(name, pd.Timestamp | pd.Timedelta | pd.Period | pd.Interval):
        return {"label": _write_index(pd.Index([name]), encode, "name")}
    return {"name": encode(name)}


def _write_index(index: Any, encode: _Convert, place: str) -> _Note:
    note = {"names": encode(list(index.names))}
    if isinstance(index, pd.MultiIndex):
        return {"levels": [_write_index(_level(index, at), encode, place) for at in range(index.nlevels)]}
    # A range and the numbers in it are the same content.
    if index.dtype == np.int64 and index.equals(pd.RangeIndex(len(index))):
        return note | {"count": len(index)}
    if index.dtype == object:  # labels may be any plain data, such as dates, or numbers beside "All"
        try:
            return note | {"objects": encode(list(index))}
        except NotData as error:
            raise NotData(f"in its {place}, {error}") from None
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq and _has_named_step(index):
        note["freq"] = index.freqstr
    return note | _write_columns([(place, index)], encode)


def _level(index: Any, level: int) -> Any:
    values, codes = index.levels[level], index.codes[level]
    if values.dtype.kind in "iu" and isinstance(values.dtype, np.dtype) and (codes < 0).any():
        # Beside a gap, pandas would give whole numbers as floats, which round the large ones.
        return pd.Index(pd.array(values.to_numpy()).take(codes, allow_fill=True), name=values.name)
    return index.get_level_values(level)


def _has_named_step(index: Any) -> bool:
    """Holidays and opening hours are not in a frequency's name, so it cannot be made from that."""
    try:
        return bool(pd.tseries.frequencies.to_offset(index.freqstr) == index.freq)
    except ValueError:
        return False


def _read_index(note: _Note, decode: _Convert) -> Any:
    if "levels" in note:
        return pd.MultiIndex.from_arrays([_read_index(level, decode) for level in note["levels"]])
    if "count" in note:
        index = pd.RangeIndex(note["count"])
    elif "objects" in note:
        index = pd.Index(decode(note["objects"]), dtype=object, tupleize_cols=False)
    else:
        [values] = _read_columns(note, decode)
        index = pd.Index(values, dtype=values.dtype, copy=True)
    if note.get("freq"):
        index.freq = note["freq"]
    return index.set_names(decode(note["names"]))


def _write_columns(columns: Sequence[tuple[str, Any]], encode: _Convert) -> _Note:
    notes, arrays = [], []
    for place, values in columns:
        try:
            note, array = _to_arrow(values, encode, place)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise NotData(f"its {place} of {values.dtype} cannot be written ({error})") from None
        notes.append(note)
        arrays.append(array)
    return {"dtypes": notes, "data": to_text(pa.table(arrays, names=[place for place, _ in columns]))}


def _read_columns(note: _Note, decode: _Convert) -> list[Any]:
    pairs = zip(note["dtypes"], from_text(note["data"]).columns, strict=True)
    columns = [_from_arrow(dtype, column, decode) for dtype, column in pairs]
    return [pd.Series(column, dtype=column.dtype) for column in columns]


def _to_arrow(values: Any, encode: _Convert, place: str) -> tuple[_Note, Any]:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _write_index(dtype.categories, encode, place)
        return {"categories": categories, "ordered": bool(dtype.ordered)}, pa.array(values.array.codes)
    if isinstance(dtype, pd.ArrowDtype):
        return {"arrow": True}, pa.array(values.array)
    if isinstance(dtype, pd.StringDtype):
        note = {"storage": dtype.storage, "null": type(dtype.na_value).__name__}
        return note, pa.array(values.array).cast(pa.large_string())
    if isinstance(dtype, pd.DatetimeTZDtype):
        array = pa.array(values.array)
        # Arrow keeps a zone by name, and the name that it finds may be another zone's.
        if not array.to_pandas().array.tz_localize(None).equals(values.array.tz_localize(None)):
            raise TypeError("its time zone has no name; convert it to one such as 'Europe/Paris'")
        return {"zoned": True}, array
    if not isinstance(dtype, np.dtype):
        if not hasattr(dtype, "__from_arrow__") or pd.api.types.pandas_dtype(str(dtype)) != dtype:
            raise TypeError("it could not be rebuilt from Arrow")
        return {"pandas": str(dtype)}, pa.array(values.array)
    items = values.to_numpy()
    if dtype.kind == "c":
        parts = pa.StructArray.from_arrays([pa.array(items.real), pa.array(items.imag)], ["real", "imag"])
        return {"numpy": dtype.name}, parts
    if dtype.kind != "O":
        return {"numpy": dtype.name}, pa.array(items)
    others = [item for item in items if not isinstance(item, str)]
    if odd := [each for each in others if type(each).__name__ not in _NULLS or not pd.isna(each)]:
        raise NotData(
            f"its {place} holds objects other than text ({type(odd[0]).__name__}); "
            "give it a dtype, such as one of pandas.ArrowDtype"
        )
    nulls = ["float" if isinstance(each, float) else type(each).__name__ for each in others]
    texts = [item if isinstance(item, str) else None for item in items]
    return {"nulls": nulls[:1] if len(set(nulls)) == 1 else nulls}, pa.array(texts, pa.large_string())


def _from_arrow(note: _Note, column: Any, decode: _Convert) -> Any:
    if "categories" in note:
        categories = _read_index(note["categories"], decode)
        return pd.Categorical.from_codes(column.to_numpy(), categories, ordered=note["ordered"])
    if "arrow" in note:
        return pd.arrays.ArrowExtensionArray(column)
    if "storage" in note:
        return pd.StringDtype(note["storage"], _NULLS[note["null"]]).__from_arrow__(column)
    if "zoned" in note:
        return column.to_pandas().array
    if note.get("pandas") in ("Float32", "Float64"):  # pandas would turn NaN into a null
        return pd.arrays.FloatingArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if "pandas" in note:
        return pd.api.types.pandas_dtype(note["pandas"]).__from_arrow__(column)
    if "nulls" in note:
        items = np.array(column.to_pylist(), object)
        items[column.is_null().to_numpy()] = np.array([_NULLS[name] for name in note["nulls"]], object)
        return items
    if pa.types.is_struct(column.type):
        return np.column_stack([part.to_numpy() for part in column.flatten()]).view(note["numpy"]).ravel()
    return column.to_numpy().astype(note["numpy"])
