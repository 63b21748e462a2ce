"""A value as canonical text. Functions, classes and objects in it become links to units of their own."""

import dataclasses
import enum
import typing
from collections import OrderedDict, defaultdict, deque
from functools import cached_property
from hashlib import sha256
from types import MappingProxyType, MemberDescriptorType, ModuleType, NoneType, UnionType
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.codehash import classes, functions, hazards, kinds
from lineage.codehash.bytecode import bytecode_digest
from lineage.codehash.origins import library_of_class, library_of_globals
from lineage.codehash.shipped import is_shipped
from lineage.codehash.units import Reading
from lineage.codehash.watch import MISSING
from lineage.data.classes import alias_value

CONTAINERS = (dict, list, tuple, set, frozenset, deque)
_MAX_DEPTH = 30
_FIELD_OPTIONS = (
    *("annotation", "default", "default_factory", "alias", "validation_alias", "serialization_alias"),
    *("title", "description", "examples", "exclude", "exclude_if", "discriminator", "json_schema_extra"),
    *("frozen", "validate_default", "metadata", "deprecated", "field_title_generator"),
)


def encode(reading: Reading, value: Any, above: tuple[int, ...] = ()) -> str:
    """`above` holds the ids of the containers that `value` is in."""
    kind = type(value)
    if kind in kinds.ATOMS:
        return kinds.atom_text(value, reading.folder)
    if value is MISSING:
        return "missing"
    if id(value) in above:
        return f"up{len(above) - above.index(id(value))}"
    if len(above) > _MAX_DEPTH:
        return reading.link(("deep", id(value)), _read_value, value, reading.label, reading.name)
    if kind in CONTAINERS:
        return _container(reading, value, (*above, id(value)))
    if issubclass(kind, type):
        return classes.encode_class(reading, value)
    if issubclass(kind, ModuleType):
        return _module(reading, value)
    if kind.__module__ in ("typing", "types", "typing_extensions", "collections.abc") and (
        text := _annotation(reading, value, (*above, id(value)))
    ):
        return text
    if text := functions.encode_callable(reading, value, named=bool(above)):
        return text
    return _instance(reading, value, (*above, id(value)))


def _read_value(reading: Reading, value: Any, label: str, name: str) -> None:
    reading.label, reading.name = label, name
    reading.text = encode(reading, value)


def group(tag: str, texts: typing.Iterable[str]) -> str:
    text = f"{tag}({','.join(texts)})"
    return text if len(text) < 500 else tagged_hash("group", text)


def _container(reading: Reading, value: Any, above: tuple[int, ...]) -> str:
    base = next(kind for kind in CONTAINERS if isinstance(value, kind))
    if base not in (tuple, frozenset) and reading.is_state(value):
        return reading.state()
    if base is dict:
        return encode_table(reading, value, value, above)
    if base is list and reading.has_state(value):
        items = reading.probe(
            value, lambda: [x for i, x in enumerate(value) if (id(value), i) not in reading.written]
        )
        return group(reading.state(), [encode(reading, item, above) for item in items])
    items = list(value) if base in (tuple, frozenset) else reading.items(value, "items", value)
    if base in (set, frozenset):
        # Sorted on a scratch reading, so that links are made in the sorted order too.
        scratch = Reading(reading.graph, reading.written, reading.folder)
        items = sorted(items, key=lambda item: encode(scratch, item, above) + _order_of(scratch, item))
    return group(base.__name__, [encode(reading, item, above) for item in items])


def _order_of(scratch: Reading, item: Any) -> str:
    """Tells apart the members of a set that are all links."""
    if type(item) in kinds.ATOMS:
        return ""
    if isinstance(item, tuple):
        return group("", [_order_of(scratch, part) for part in item])
    plain = [repr(part) for part in getattr(item, "__dict__", {}).values() if type(part) in kinds.ATOMS]
    return item.__name__ if isinstance(item, type) else group(type(item).__name__, plain)


def encode_table(
    reading: Reading,
    owner: Any,
    table: dict[Any, Any],
    above: tuple[int, ...],
    hidden: frozenset[str] = frozenset(),
) -> str:
    """The entries of a dict, or of an object's `__dict__`, apart from those that are hidden or are state."""
    tag = "dict"
    if reading.has_state(owner) and (owner is table or not reading.assigned_in(owner) <= hidden):
        tag = reading.state()
    elif not hidden:
        source: Any = OrderedDict if isinstance(table, OrderedDict) else dict
        keys = reading.items(table, "keys", source.keys(table))
        pairs = zip(keys, reading.items(table, "values", source.values(table)), strict=False)
        return group(
            tag, [f"{encode(reading, key, above)}:{encode(reading, item, above)}" for key, item in pairs]
        )
    written = reading.written
    keys = reading.probe(
        table, lambda: [k for k in list(table) if k not in hidden and (id(owner), k) not in written]
    )
    return group(
        tag, [f"{encode(reading, k, above)}:{encode(reading, reading.entry(table, k), above)}" for k in keys]
    )


def _module(reading: Reading, module: ModuleType) -> str:
    if library := library_of_globals(vars(module)):
        return f"module({library} {module.__name__})"
    return reading.link(("module", id(module)), _read_module, module)


def _read_module(reading: Reading, module: ModuleType) -> None:
    """A module used whole, as in `getattr(prompts, name)`, counts by all that it defines."""
    names = vars(module)
    reading.label, reading.name = f"module {module.__name__}", module.__name__
    keys = reading.probe(module, lambda: sorted(name for name in list(names) if not name.startswith("__")))
    texts = []
    for key in keys:
        if not reading.is_state(names, key):
            texts.append(f"{key}:{encode(reading, reading.entry(names, key))}")
            if callable(names[key]) and reading.links:
                reading.methods[reading.links[-1]] = key
        else:
            reading.spots_if_named += ((key, hazards.state(f"{module.__name__}.{key}")),)
    reading.text = group("module", texts)


def _annotation(reading: Reading, value: Any, above: tuple[int, ...]) -> str | None:
    """`List[int]` and `list[int]` are one type, as are `Optional[str]` and `str | None`."""
    kind = type(value).__name__
    if origin := typing.get_origin(value):
        parts = [
            NoneType if part is None and origin is not typing.Literal else part
            for part in typing.get_args(value)
        ]
        head = "Union" if origin in (typing.Union, UnionType) else encode(reading, origin, above)
        head = "Annotated" if origin is typing.Annotated else head
        return (
            group(head, [encode(reading, part, above) for part in parts])
            if hasattr(value, "__args__")
            else head
        )
    if kind == "TypeAliasType":
        return reading.link(("alias", id(value)), _read_alias, value)
    if kind in ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType"):
        bounds = [getattr(value, name, None) for name in ("__bound__", "__constraints__", "__supertype__")]
        return group(kind, [value.__name__, *(encode(reading, bound, above) for bound in bounds)])
    if kind == "ForwardRef":
        return group(kind, [value.__forward_arg__])
    return f"class(typing {value._name})" if kind.endswith("Form") else None


def _read_alias(reading: Reading, alias: Any) -> None:
    reading.label, reading.name = f"type {alias.__name__}", alias.__name__
    reading.text = group(alias.__name__, [encode(reading, alias_value(alias))])


def _instance(reading: Reading, value: Any, above: tuple[int, ...]) -> str:
    kind = type(value)
    if kinds.has_fingerprint(value):
        return _fingerprint(reading, value, above)
    if kinds.is_harmless(value):
        return "harmless"
    if kind is object:  # a sentinel
        return "object"
    if issubclass(kind, enum.Enum):
        return group(
            "member", [encode(reading, kind), str(value._name_), encode(reading, value._value_, above)]
        )
    content = _content(reading, value, above)
    library = library_of_class(kind)
    if content is not None and library is not None:
        return group(encode(reading, kind), [content])
    if library is None or is_shipped(library) or kinds.is_record(kind):
        link = reading.link(("object", id(value)), _read_object, value, reading.label, reading.name)
        return group(content or "", [link])
    reading.spots += (hazards.opaque(reading.name, kind),)
    return group("opaque", [encode(reading, kind)])


def _fingerprint(reading: Reading, value: Any, above: tuple[int, ...]) -> str:
    def look() -> str:
        return encode(Reading(reading.graph, frozenset(), ""), value.fingerprint(), above)

    try:
        return group("fingerprint", [reading.probe(value, look)])
    except Exception:  # the user's method, which can fail in any way
        reading.spots += (hazards.opaque(reading.name, type(value)),)
        return "opaque"


def _content(reading: Reading, value: Any, above: tuple[int, ...]) -> str | None:
    """What an instance of a known library class holds, or None."""
    kind = type(value)
    if issubclass(kind, CONTAINERS):
        factory = encode(reading, value.default_factory, above) if issubclass(kind, defaultdict) else ""
        return _container(reading, value, above) + factory
    if (text := kinds.scalar_text(value, reading.folder)) is not None:
        return text
    if kind is MappingProxyType:
        return encode(reading, reading.probe(value, lambda: dict(value)), above)
    if kinds.descends_from(kind, "pydantic.FieldInfo"):
        options = [(name, reading.attribute(value, name)) for name in _FIELD_OPTIONS]
        given = [
            pair for pair in options if pair[0] == "default" or not (pair[1] is None or pair[1] is MISSING)
        ]
        return group("field", [f"{name}:{encode(reading, option, above)}" for name, option in given])
    if kind is dataclasses.InitVar:
        return encode(reading, value.type, above)
    if issubclass(kind, BaseException):
        return encode(reading, value.args, above)
    if kinds.descends_from(kind, "pydantic.Json"):
        return ""
    if kinds.descends_from(kind, "pydantic.TypeAdapter"):
        return encode(reading, (value._type, value._config), above)
    if kinds.descends_from(kind, "builtins.bytearray", "array.array", "numpy.ndarray"):
        return reading.state() if reading.is_state(value) else _array(reading, value, above)
    if kinds.descends_from(kind, "jinja2.Template") and value.name is None:
        # Jinja keeps no source, only the functions it compiled.
        renderers = (value.root_render_func, *value.blocks.values())
        return group("jinja", [bytecode_digest(render.__code__) for render in renderers])
    return None


def _array(reading: Reading, value: Any, above: tuple[int, ...]) -> str:
    dtype = getattr(value, "dtype", getattr(value, "typecode", ""))
    if getattr(dtype, "hasobject", False):
        return encode(reading, reading.probe(value, value.tolist), above)
    content = value.tobytes if dtype != "" else lambda: value
    return str(
        reading.probe(value, lambda: f"{dtype} {getattr(value, 'shape', '')} {sha256(content()).hexdigest()}")
    )


def _read_object(reading: Reading, value: Any, label: str, name: str) -> None:
    kind, above = type(value), (id(value),)
    reading.label, reading.name = label, name
    texts = [encode(reading, kind)]
    members = {key: member for base in reversed(kind.__mro__) for key, member in vars(base).items()}
    hidden = {key for key, member in members.items() if isinstance(member, cached_property)}
    slots = [
        key for key, member in members.items() if isinstance(member, MemberDescriptorType) and key[:2] != "__"
    ]
    if "__pydantic_private__" in members:
        slots += ["__pydantic_extra__", *["__pydantic_private__"] * kinds.is_users(kind)]
    if not kinds.is_users(kind) and dataclasses.is_dataclass(kind):
        slots = [field.name for field in dataclasses.fields(kind) if field.compare]
    elif _wraps_opaque(kind):
        # The library's share of the attributes is connections, keys and counters.
        reading.spots += (hazards.opaque(name, kind),)
        slots = [
            key for key in classes.own_attributes(reading, kind) if key in getattr(value, "__dict__", ())
        ]
    elif "__dict__" in members or hasattr(value, "__dict__"):
        table = reading.attribute(value, "__dict__")
        if not kinds.is_record(kind):
            hidden |= _logs_of(reading, value, table)
        texts.append(encode_table(reading, value, table, above, frozenset(hidden)))
    for slot in sorted(slots):
        if reading.is_assigned(value, slot):
            texts.append(f"{slot}:{reading.state()}")
        else:
            texts.append(f"{slot}:{encode(reading, reading.attribute(value, slot), above)}")
    reading.text = group("object", texts)


def _logs_of(reading: Reading, value: Any, table: dict[str, Any]) -> set[str]:
    """An ordinary object's written attributes. Nothing dumps these, so they are read only by name."""
    reading.has_state(value)
    names = {name for name, held in table.items() if isinstance(held, CONTAINERS) and reading.is_state(held)}
    names |= reading.assigned_in(value)
    reading.spots_if_named += tuple((name, hazards.state(f"{reading.name}.{name}")) for name in sorted(names))
    return names


def _wraps_opaque(kind: type) -> bool:
    """Whether a user's class extends a library's client, connection or the like."""
    if kinds.is_record(kind) or issubclass(kind, (*CONTAINERS, str, int, float, bytes, BaseException)):
        return False
    libraries = {library_of_class(base) for base in kind.__mro__} - {
        "builtins",
        "abc",
        "typing",
        "collections",
        "contextlib",
    }
    return any(library and not is_shipped(library) for library in libraries)
