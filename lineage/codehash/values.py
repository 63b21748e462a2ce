"""A value as canonical text. Functions, classes and objects in it become links to units of their own."""

import dataclasses
import enum
import re
import sys
import typing
from collections import OrderedDict, defaultdict
from functools import cached_property
from hashlib import sha256
from types import BuiltinFunctionType, MappingProxyType, MemberDescriptorType, ModuleType, NoneType, UnionType
from typing import Any

from lineage.codehash import classes, functions, hazards, kinds
from lineage.codehash.bytecode import bytecode_digest
from lineage.codehash.credentials import is_credential, without_password
from lineage.codehash.kinds import CONTAINERS
from lineage.codehash.origins import library_of_class, library_of_globals
from lineage.codehash.shipped import is_shipped
from lineage.codehash.units import NOTHING_WRITTEN, Visit, group
from lineage.codehash.watch import MISSING
from lineage.data.classes import alias_value

_MAX_DEPTH = 30
_STATELESS_LIBRARIES = {"builtins", "abc", "typing", "collections", "contextlib"}
_JINJA_CACHES = frozenset({"cache", "bytecode_cache"})
_FIELD_OPTIONS = (
    *("annotation", "default", "default_factory", "alias", "validation_alias", "serialization_alias"),
    *("title", "description", "examples", "exclude", "exclude_if", "discriminator", "json_schema_extra"),
    *("frozen", "validate_default", "metadata", "deprecated", "field_title_generator"),
)


def encode(visit: Visit, value: Any, above: tuple[int, ...] = ()) -> str:
    """`above` holds the ids of the containers that `value` is in."""
    kind = type(value)
    if kind in kinds.ATOMS:
        is_hidden = visit.units.hides_credentials and kind is str
        return _setting(visit, visit.name, value) if is_hidden else kinds.atom_text(value, visit.folder)
    if value is MISSING:
        return "missing"
    if id(value) in above:
        return f"up{len(above) - above.index(id(value))}"
    if len(above) > _MAX_DEPTH:
        return visit.link(("deep", id(value)), _read_value, value, visit.label, visit.name)
    if kind in CONTAINERS:
        return _container(visit, value, (*above, id(value)))
    if issubclass(kind, type):
        return classes.encode_class(visit, value)
    if issubclass(kind, ModuleType):
        return _module(visit, value)
    if kind.__module__ in ("typing", "types", "typing_extensions", "collections.abc", "annotationlib") and (
        text := _annotation(visit, value, (*above, id(value)))
    ):
        return text
    if text := functions.encode_callable(visit, value, named=bool(above)):
        return text
    return _instance(visit, value, (*above, id(value)))


def _setting(visit: Visit, name: str, value: str) -> str:
    if is_credential(re.split(r"[.\[]", name)[-1].strip("']"), value):
        return "credential"
    return kinds.atom_text(without_password(value), visit.folder)


def _pair(visit: Visit, key: Any, item: Any, above: tuple[int, ...]) -> str:
    if visit.units.hides_credentials and type(key) is type(item) is str:
        return f"{key!r}:{_setting(visit, key, item)}"
    return f"{encode(visit, key, above)}:{encode(visit, item, above)}"


def _read_value(visit: Visit, value: Any, label: str, name: str) -> None:
    visit.label, visit.name = label, name
    visit.text = encode(visit, value)


def _container(visit: Visit, value: Any, above: tuple[int, ...]) -> str:
    base = next(kind for kind in CONTAINERS if isinstance(value, kind))
    if base not in (tuple, frozenset) and visit.is_state(value):
        return visit.state()
    if base is dict:
        return _table(visit, value, value, above)
    if base is list and visit.has_state(value):
        items = visit.probe(
            value, lambda: [x for i, x in enumerate(value) if (id(value), i) not in visit.written]
        )
        return group(visit.state(), [encode(visit, item, above) for item in items])
    items = list(value) if base in (tuple, frozenset) else visit.items(value, "items", value)
    if base in (set, frozenset):
        # Sorted on a scratch visit, so that links are made in the sorted order too.
        scratch = Visit(visit.units, visit.written, visit.folder)
        items = sorted(items, key=lambda item: encode(scratch, item, above) + _order_of(item))
    return group(base.__name__, [encode(visit, item, above) for item in items])


def _order_of(item: Any) -> str:
    """A sort key for set members whose texts are equal, as every link's text is `@`."""
    if type(item) in kinds.ATOMS:
        return ""
    if isinstance(item, tuple):
        return group("", [_order_of(part) for part in item])
    plain = [repr(part) for part in getattr(item, "__dict__", {}).values() if type(part) in kinds.ATOMS]
    return item.__name__ if isinstance(item, type) else group(type(item).__name__, plain)


def _table(
    visit: Visit,
    owner: Any,
    table: dict[Any, Any],
    above: tuple[int, ...],
    hidden: frozenset[str] = frozenset(),
) -> str:
    """The entries of a dict, or of an object's `__dict__`, apart from those that are hidden or are state."""
    tag = "dict"
    if visit.has_state(owner) and (owner is table or not visit.assigned_in(owner) <= hidden):
        tag = visit.state()
    elif not hidden:
        source: Any = OrderedDict if isinstance(table, OrderedDict) else dict
        keys = visit.items(table, "keys", source.keys(table))
        pairs = zip(keys, visit.items(table, "values", source.values(table)), strict=False)
        return group(tag, [_pair(visit, key, item, above) for key, item in pairs])
    written = visit.written
    keys = visit.probe(
        table, lambda: [k for k in list(table) if k not in hidden and (id(owner), k) not in written]
    )
    return group(tag, [_pair(visit, key, visit.entry(table, key), above) for key in keys])


def _module(visit: Visit, module: ModuleType) -> str:
    if library := library_of_globals(vars(module)):
        return f"module({library} {module.__name__})"
    return visit.link(("module", id(module)), _read_module, module)


def _read_module(visit: Visit, module: ModuleType) -> None:
    """A module used whole, as in `getattr(prompts, name)`, counts by all that it defines."""
    names = vars(module)
    visit.label, visit.name = f"module {module.__name__}", module.__name__
    keys = visit.probe(module, lambda: sorted(name for name in list(names) if not name.startswith("__")))
    texts = []
    for key in keys:
        if not visit.is_state(names, key):
            texts.append(f"{key}:{encode(visit, visit.entry(names, key))}")
            if callable(names[key]) and visit.links:
                visit.methods[visit.links[-1]] = key
        else:
            visit.state_if_named(module.__name__, key)
    visit.text = group("module", texts)


def _annotation(visit: Visit, value: Any, above: tuple[int, ...]) -> str | None:
    """`List[int]` and `list[int]` are one type, as are `Optional[str]` and `str | None`."""
    kind = type(value).__name__
    if origin := typing.get_origin(value):
        parts = [
            NoneType if part is None and origin is not typing.Literal else part
            for part in typing.get_args(value)
        ]
        head = "Union" if origin in (typing.Union, UnionType) else encode(visit, origin, above)
        head = "Annotated" if origin is typing.Annotated else head
        if not hasattr(value, "__args__"):
            return head
        return group(head, [encode(visit, part, above) for part in parts])
    if kind == "TypeAliasType":
        return visit.link(("alias", id(value)), _read_alias, value)
    if kind in ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType"):
        bounds = [getattr(value, name, None) for name in ("__bound__", "__constraints__", "__supertype__")]
        return group(kind, [value.__name__, *(encode(visit, bound, above) for bound in bounds)])
    if kind == "ForwardRef":
        return group(kind, [value.__forward_arg__])
    return f"class(typing {value._name})" if kind.endswith("Form") else None


def _read_alias(visit: Visit, alias: Any) -> None:
    visit.label, visit.name = f"type {alias.__name__}", alias.__name__
    visit.text = group(alias.__name__, [encode(visit, alias_value(alias))])


def _instance(visit: Visit, value: Any, above: tuple[int, ...]) -> str:
    kind = type(value)
    if kinds.has_fingerprint(value):
        return _fingerprint(visit, value, above)
    if kinds.is_harmless(value):
        return "harmless"
    if kind is object:  # a sentinel
        return "object"
    if issubclass(kind, enum.Enum):
        return group("member", [encode(visit, kind), str(value._name_), encode(visit, value._value_, above)])
    content = _content(visit, value, above)
    library = library_of_class(kind)
    if content is not None and library is not None:
        return group(encode(visit, kind), [content])
    if library is None or is_shipped(library) or kinds.is_record(kind):
        link = visit.link(("object", id(value)), _read_object, value, visit.label, visit.name)
        return group(content or "", [link])
    if issubclass(kind, BuiltinFunctionType):  # such as a pattern's `sub`
        visit.extra(f"the object behind {visit.name}", id(value), _read_builtin_method, value, visit.name)
    elif kinds.descends_from(kind, "jinja2.Template"):
        visit.extra_value(f"template {value.name}", _rendering(value))
        visit.spots += (hazards.opaque(visit.name, kind),)
    elif kinds.descends_from(kind, "jinja2.Environment", "jinja2.BaseLoader"):
        visit.extra_attributes(f"the settings of {visit.name}", value, _JINJA_CACHES)
        if not getattr(value, "auto_reload", True):  # it uses a cached template without a look at the file
            visit.spots += (hazards.opaque(visit.name, kind),)
    elif not (visit.units.hides_credentials and hasattr(kind, "get_secret_value")):
        visit.spots += (hazards.opaque(visit.name, kind),)
    return group("opaque", [encode(visit, kind)])


def _counts(field: dataclasses.Field[Any], owner: Any) -> bool:
    """A field that a shipped class gained later counts once it is set, so that an upgrade replays nothing."""
    if field.metadata.get("if_set"):
        return getattr(owner, field.name) not in (None, "", (), {})
    return field.compare


def _read_builtin_method(visit: Visit, method: Any, name: str) -> None:
    visit.name = name
    visit.text = method.__name__ + encode(visit, method.__self__)


def _rendering(template: Any) -> str:
    """Jinja keeps no source, only the functions it compiled."""
    renderers = (template.root_render_func, *template.blocks.values())
    return group("jinja", [bytecode_digest(render.__code__) for render in renderers])


def _fingerprint(visit: Visit, value: Any, above: tuple[int, ...]) -> str:
    def look() -> str:
        return encode(Visit(visit.units, NOTHING_WRITTEN, ""), value.fingerprint(), above)

    try:
        return group("fingerprint", [visit.probe(value, look)])
    except Exception:  # the user's method, which can fail in any way
        visit.spots += (hazards.opaque(visit.name, type(value)),)
        return "opaque"


def _content(visit: Visit, value: Any, above: tuple[int, ...]) -> str | None:
    """What an instance of a known library class holds, or None."""
    kind = type(value)
    if issubclass(kind, CONTAINERS):
        factory = encode(visit, value.default_factory, above) if issubclass(kind, defaultdict) else ""
        return _container(visit, value, above) + factory
    if (text := kinds.scalar_text(value, visit.folder)) is not None:
        return text
    if kind is MappingProxyType:
        return encode(visit, visit.probe(value, lambda: dict(value)), above)
    if kinds.descends_from(kind, "pydantic.FieldInfo"):
        options = [(name, visit.attribute(value, name)) for name in _FIELD_OPTIONS]
        given = [
            pair for pair in options if pair[0] == "default" or not (pair[1] is None or pair[1] is MISSING)
        ]
        return group("field", [f"{name}:{encode(visit, option, above)}" for name, option in given])
    if kind is dataclasses.InitVar:
        return encode(visit, value.type, above)
    if issubclass(kind, BaseException):
        return encode(visit, value.args, above)
    if kinds.descends_from(kind, "pydantic.Json"):
        return ""
    if kinds.descends_from(kind, "pydantic.TypeAdapter"):
        return encode(visit, (value._type, value._config), above)
    if kinds.descends_from(kind, "builtins.bytearray", "array.array", "numpy.ndarray"):
        return visit.state() if visit.is_state(value) else _array(visit, value, above)
    if kinds.descends_from(kind, "jinja2.Template") and value.name is None:
        return _rendering(value)
    return None


def _array(visit: Visit, value: Any, above: tuple[int, ...]) -> str:
    dtype = getattr(value, "dtype", getattr(value, "typecode", ""))
    if getattr(dtype, "hasobject", False):
        return encode(visit, visit.probe(value, value.tolist), above)
    content = value.tobytes if dtype != "" else lambda: value
    return str(
        visit.probe(value, lambda: f"{dtype} {getattr(value, 'shape', '')} {sha256(content()).hexdigest()}")
    )


def _read_object(visit: Visit, value: Any, label: str, name: str) -> None:
    kind, above = type(value), (id(value),)
    visit.label, visit.name = label, name
    is_standard = str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
    visit.is_machinery = not (kinds.is_users(kind) or is_standard)
    if kinds.descends_from(kind, "pydantic.ModelPrivateAttr"):  # as declared: its first use fills a cache
        default, factory = (visit.attribute(value, part) for part in ("default", "default_factory"))
        value = kind(default, default_factory=factory)
    texts = [encode(visit, kind)]
    members = {key: member for base in reversed(kind.__mro__) for key, member in vars(base).items()}
    hidden = {key for key, member in members.items() if isinstance(member, cached_property)}
    slots = [
        key for key, member in members.items() if isinstance(member, MemberDescriptorType) and key[:2] != "__"
    ]
    if "__pydantic_private__" in members:
        slots += ["__pydantic_extra__", *["__pydantic_private__"] * kinds.is_users(kind)]
    if not kinds.is_users(kind) and dataclasses.is_dataclass(kind):
        slots = [field.name for field in dataclasses.fields(kind) if _counts(field, value)]
    elif _wraps_opaque(kind):
        # Only attributes that the user's methods name count: the rest are connections, keys and counters.
        visit.spots += (hazards.opaque(name, kind),)
        slots = [key for key in classes.own_attributes(visit, kind) if key in getattr(value, "__dict__", ())]
    elif "__dict__" in members or hasattr(value, "__dict__"):
        table = visit.attribute(value, "__dict__")
        if not kinds.is_record(kind):
            hidden |= _written_attributes(visit, value, table)
        texts.append(_table(visit, value, table, above, frozenset(hidden)))
    for slot in sorted(slots):
        if visit.is_assigned(value, slot):
            texts.append(f"{slot}:{visit.state()}")
        else:
            texts.append(f"{slot}:{encode(visit, visit.attribute(value, slot), above)}")
    visit.text = group("object", texts)


def _written_attributes(visit: Visit, value: Any, table: dict[str, Any]) -> set[str]:
    """Unlike a record, an ordinary object is never serialised whole, so these matter only where named."""
    visit.has_state(value)  # asking is what makes a write to the object cause a second visit
    names = {name for name, held in table.items() if isinstance(held, CONTAINERS) and visit.is_state(held)}
    names |= visit.assigned_in(value)
    visit.state_if_named(visit.name, *sorted(names))
    return names


def _wraps_opaque(kind: type) -> bool:
    """Whether a user's class extends a library's client, connection or the like."""
    if kinds.is_record(kind) or issubclass(kind, (*CONTAINERS, str, int, float, bytes, BaseException)):
        return False
    libraries = {library_of_class(base) for base in kind.__mro__} - _STATELESS_LIBRARIES
    return any(library and not is_shipped(library) for library in libraries)
