"""numpy's arrays in the `.npy` format, with the same bytes for the same content."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from typing import Any

import numpy as np

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.data.classes import NotData

_Convert = Callable[[Any], Any]


def write_array(array: Any, encode: _Convert) -> dict[str, Any]:
    if array.nbytes > MAX_ARTIFACT_BYTES:  # a broadcast array takes no room until it is copied
        raise NotData(f"it holds an array of {array.nbytes:,} bytes, past the limit of {ARTIFACT_LIMIT}")
    is_text, fields = array.dtype.kind in "OT", array.dtype.names
    held = "text" if is_text else f"records ({', '.join(fields)})" if fields else array.dtype
    about = f"array of {held}, shape {array.shape}"
    if not is_text:
        return {"about": about, "data": base64.b64encode(_npy(array)).decode()}
    # `.npy` would pickle these.
    texts = array.ravel().tolist()
    if odd := [type(text).__name__ for text in texts if not (isinstance(text, str) or text is None)]:
        raise NotData(f"it holds an array of objects other than text ({odd[0]})")
    if hasattr(array.dtype, "na_object"):
        raise NotData(f"it holds an array of {array.dtype}; use the dtype object for text with gaps")
    texts = [text if text is None else str(text) for text in texts]
    return {"about": about, "dtype": array.dtype.kind, "shape": list(array.shape), "texts": texts}


def read_array(payload: dict[str, Any], decode: _Convert) -> Any:
    if "texts" in payload:
        return np.array(payload["texts"], payload["dtype"]).reshape(payload["shape"])
    data = base64.b64decode(payload["data"])
    return np.load(io.BytesIO(data), allow_pickle=False, max_header_size=len(data))


def write_scalar(scalar: Any, encode: _Convert) -> dict[str, Any]:
    data = base64.b64encode(_npy(np.asarray(scalar))).decode()
    return {"shown": encode(scalar.item() if scalar.dtype.kind in "biuf" else str(scalar)), "data": data}


def read_scalar(payload: dict[str, Any], decode: _Convert) -> Any:
    return read_array(payload, decode)[()]


def _npy(array: Any) -> bytes:
    """The header is written here, because numpy's releases pad it differently."""
    canonical = np.zeros(array.shape, array.dtype)
    _copy(array, canonical, "an array")
    try:
        described = array.dtype.descr if array.dtype.names is not None else array.dtype.str
    except ValueError:
        raise NotData("it holds an array whose fields overlap or are out of order; repack them") from None
    header = repr({"descr": described, "fortran_order": False, "shape": array.shape}).encode()
    header += b" " * (-(len(header) + 13) % 64) + b"\n"
    return b"\x93NUMPY\x03\x00%b%b%b" % (len(header).to_bytes(4, "little"), header, canonical.tobytes())


def _copy(source: Any, target: Any, place: str) -> None:
    """Field by field, so that the gaps between fields stay zero, and with one pattern of bits for NaN."""
    kind = source.dtype
    if kind.names is not None:
        for name in kind.names:
            _copy(source[name], target[name], f"the array field {name!r}")
    elif kind.hasobject or kind.char in "gG" or kind.isbuiltin == 2:
        raise NotData(f"it holds {place} of {kind}, which has no form that every machine reads")
    elif kind.kind == "c":
        _copy(source.real, target.real, place)
        _copy(source.imag, target.imag, place)
    else:
        target[...] = source.view(np.uint8) != 0 if kind.kind == "b" else source
        if kind.kind == "f":
            target[np.isnan(target)] = np.nan
