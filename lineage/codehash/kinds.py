"""What sort of thing a value is, found without running any of its code."""

import datetime
import decimal
import io
import logging
import os
import re
from collections import deque
from collections.abc import Callable
from pathlib import PurePath
from types import NoneType
from typing import Any

from lineage.codehash.origins import library_of_class
from lineage.codehash.syntax import constant_text
from lineage.codehash.watch import MISSING

ATOMS = frozenset({str, int, float, bool, bytes, complex, NoneType, type(...)})
CONTAINERS = (dict, list, tuple, set, frozenset, deque)

# By library and class name, so that none has to be imported to be recognised.
_HARMLESS = {
    *(f"thread.{name}" for name in ("lock", "RLock")),
    *(
        f"{library}.{name}"
        for library in ("threading", "asyncio", "multiprocessing")
        for name in ("Lock", "RLock", "Semaphore", "Condition", "Event", "Barrier")
    ),
    *("dataclasses._KW_ONLY_TYPE", "concurrent.Executor", "rich.Console", "loguru.Logger", "tqdm.tqdm"),
    *("structlog.BoundLoggerLazyProxy", "structlog.BoundLoggerBase"),
}
_RECORDS = {
    *("types.SimpleNamespace", "argparse.Namespace", "string.Template", "string.Formatter"),
    *("collections.UserDict", "collections.UserList", "collections.UserString", "collections.ChainMap"),
    *("textwrap.TextWrapper", "json.JSONEncoder", "functools.partialmethod", "pydantic.BaseModel"),
    *("pydantic.PydanticMetadata", "annotated_types.BaseMetadata", "pydantic.ModelPrivateAttr"),
    *("functools.singledispatchmethod", "string.Interpolation"),
}
_PRINTED = {
    *("builtins.range", "builtins.slice", "fractions.Fraction", "uuid.UUID", "zoneinfo.ZoneInfo"),
    *("operator.itemgetter", "operator.attrgetter", "operator.methodcaller", "builtins.NotImplementedType"),
    *(f"pydantic_core.{name}" for name in ("Url", "PydanticUndefinedType", "TzInfo")),
    "pydantic._BaseUrl",
    *("ipaddress._IPAddressBase", "dateutil.relativedelta", "numpy.generic", "numpy.dtype", "babel.Locale"),
}
_SCALARS: tuple[tuple[Any, Callable[[Any], str]], ...] = (
    (str, lambda value: constant_text(str.__str__(value))),
    (int, hex),
    (float, float.__repr__),
    (bytes, bytes.hex),
    (re.Pattern, lambda value: f"{value.flags} {constant_text(value.pattern)}"),
    (datetime.datetime | datetime.time, lambda value: f"{value.isoformat()} {value.tzinfo} {value.fold}"),
    (datetime.date | datetime.timedelta | datetime.timezone | decimal.Decimal, str),
)


def short_name(cls: type) -> str:
    return f"{str(cls.__module__).partition('.')[0].lstrip('_')}.{cls.__name__}"


def descends_from(cls: type, *names: str) -> bool:
    return any(short_name(base) in names for base in cls.__mro__)


def descendants(cls: type) -> list[type]:
    found: list[type] = type.__subclasses__(cls)
    for each in found:  # the loop appends to it
        found += type.__subclasses__(each)
    return found


def class_attribute(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), MISSING)


def is_harmless(value: Any) -> bool:
    """Locks, loggers and output streams cannot change a result, so they are left out of hashes."""
    kind = type(value)
    if issubclass(kind, logging.Logger | logging.LoggerAdapter | logging.Handler):
        return True
    if issubclass(kind, io.IOBase):
        mode = getattr(value, "mode", None)
        if isinstance(mode, str):
            return "r" not in mode or "+" in mode
        return not isinstance(value, io.StringIO | io.BytesIO)
    return descends_from(kind, *_HARMLESS)


def has_fingerprint(value: Any) -> bool:
    method = class_attribute(type(value), "fingerprint")
    code = getattr(method, "__code__", None)
    return code is not None and code.co_argcount - len(method.__defaults__ or ()) <= 1


def is_record(cls: type) -> bool:
    """Whether a library class's instances are just their attributes."""
    return hasattr(cls, "__dataclass_fields__") or descends_from(cls, *_RECORDS)


def is_users(cls: type) -> bool:
    return library_of_class(cls) is None


def atom_text(value: Any, folder: str) -> str:
    """A path into the project is taken from its root, so that moving the project changes nothing."""
    if type(value) is str and folder and value.startswith(folder):
        rest = value[len(folder) :]
        if rest[:1] in ("", os.sep):
            return "project" + constant_text(rest.replace(os.sep, "/"))
    return constant_text(value)


def scalar_text(value: Any, folder: str) -> str | None:
    """The content of an immutable value of a well-known class, or None."""
    kind = type(value)
    if issubclass(kind, PurePath):
        return atom_text(str(value), folder)
    for known, text in _SCALARS:
        if issubclass(kind, known):
            return text(value)
    return str(value) if descends_from(kind, *_PRINTED) else None
