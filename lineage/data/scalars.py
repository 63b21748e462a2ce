"""How each value that JSON lacks, and that holds no other values, is written and read."""

from __future__ import annotations

import base64
import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo


def _write_moment(moment: dt.datetime | dt.time) -> list[Any]:
    # A named zone knows about daylight saving and an offset does not, so the name is part of the value.
    zone = getattr(moment.tzinfo, "key", None)
    text = (moment.replace(tzinfo=None) if zone else moment).isoformat()
    return [text, zone, moment.fold]


def _moment_reader(kind: type[dt.datetime] | type[dt.time]) -> Callable[[list[Any]], Any]:
    def read(payload: list[Any]) -> dt.datetime | dt.time:
        text, zone, fold = payload
        moment = kind.fromisoformat(text).replace(fold=fold)
        return moment.replace(tzinfo=ZoneInfo(zone)) if zone else moment

    return read


def _write_bytes(value: bytes) -> str:
    return base64.b64encode(value).decode()


_Codec = tuple[type, str, Callable[[Any], Any], Callable[[Any], Any]]
_CODECS: tuple[_Codec, ...] = (
    # Only the ints and floats that JSON cannot carry come here.
    (int, "$int", hex, lambda text: int(text, 16)),
    (float, "$float", repr, float),
    (bytes, "$bytes", _write_bytes, base64.b64decode),
    (bytearray, "$bytearray", _write_bytes, lambda text: bytearray(base64.b64decode(text))),
    (Decimal, "$decimal", str, Decimal),
    (Fraction, "$fraction", str, Fraction),
    (complex, "$complex", repr, complex),
    (UUID, "$uuid", str, UUID),
    (dt.date, "$date", dt.date.isoformat, dt.date.fromisoformat),
    (dt.time, "$time", _write_moment, _moment_reader(dt.time)),
    (dt.datetime, "$datetime", _write_moment, _moment_reader(dt.datetime)),
    (dt.timedelta, "$timedelta", lambda d: [d.days, d.seconds, d.microseconds], lambda d: dt.timedelta(*d)),
    (ZoneInfo, "$zone", str, ZoneInfo),
    (type(Path()), "$path", PurePath.as_posix, Path),
    (PurePosixPath, "$posixpath", str, PurePosixPath),
    (PureWindowsPath, "$windowspath", str, PureWindowsPath),
)

WRITERS = {kind: (tag, write) for kind, tag, write, _ in _CODECS}
READERS = {tag: read for _, tag, _, read in _CODECS}
SCALAR_TYPES = frozenset({*WRITERS, str, bool, type(None), Path, PurePath, re.Pattern})
