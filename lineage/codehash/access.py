"""Following one use, such as `CONFIG.prompts["tone"]`, through the live objects."""

import enum
import importlib
import importlib.util
import os
import sys
from collections import deque
from contextlib import suppress
from functools import cached_property, partial
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from lineage.codehash import hazards, kinds
from lineage.codehash.callees import (
    CREDENTIAL,
    MAY_SHIFT,
    Target,
    aim,
    is_users_function,
    may_shift,
    parameter_of,
)
from lineage.codehash.lookups import default_item, without_defaults
from lineage.codehash.origins import library_of_globals, library_of_module
from lineage.codehash.shipped import revisions_of
from lineage.codehash.signatures import as_data
from lineage.codehash.syntax import clean_doc
from lineage.codehash.units import EVERY, Visit, group
from lineage.codehash.uses import (
    ANY,
    ATTRIBUTE,
    CALL,
    ENSURE,
    IMPORT,
    IS_NONE,
    KEY,
    PASS,
    READ,
    RUN,
    STORE,
    SUPER,
    TAKERS,
    WRITERS,
    Step,
    Use,
)
from lineage.codehash.watch import MISSING

_MUTABLE = (dict, list, set, deque, bytearray)
_SINKS = ("queue.Queue", "queue.SimpleQueue", "asyncio.Queue", "itertools.count", "collections.UserList")
_PLACE_NAMES = ("__name__", "__file__", "__package__", "__spec__")
_WRITE = "write"


def link_name(visit: Visit, function: FunctionType, use: Use) -> None:
    """Links to the use of a global, a closure variable or a module imported inside the function."""
    indirect = use.indirect
    use, target = aim(function, use, MISSING)
    use = use._replace(indirect=indirect)
    free = function.__code__.co_freevars
    owner = (function.__closure__ or ())[free.index(use.root)] if use.root in free else function.__globals__
    if use.root == "__class__" and use.mode == READ and not use.path:
        return
    visit.link((id(owner), use, target), _read_name, function, owner, use, target)
    if indirect:
        visit.leads.append(visit.links.pop())


def link_value(visit: Visit, function: FunctionType, use: Use, value: Any, name: str, role: str) -> None:
    """Links to the use of a parameter that is known to hold `value`."""
    indirect = use.indirect
    use, target = aim(function, use, value)
    use = use._replace(indirect=indirect)
    key = (id(value), use, target, function if use.path and use.path[0][0] == SUPER else None)
    visit.link(key, _read_value, function, value, use, target, name, role)
    if indirect:
        visit.leads.append(visit.links.pop())


def link_method(visit: Visit, receiver: Any, name: str) -> str:
    use = Use("", ((ATTRIBUTE, name),), CALL)
    return visit.link((id(receiver), use), _read_value, None, receiver, use, None, visit.name, "constant")


def link_argument(
    visit: Visit, function: FunctionType, parameter: str, value: Any, name: str, role: str
) -> str:
    """Links to what `function` does with `value`, which it gets as `parameter`."""
    key = (
        "argument",
        id(function),
        parameter,
        (role, name, visit.encode(value)) if type(value) in kinds.ATOMS else id(value),
    )
    return visit.link(key, _read_argument, function, parameter, value, name, role)


def _read_argument(
    visit: Visit, function: FunctionType, parameter: str, value: Any, name: str, role: str
) -> None:
    visit.text = parameter
    uses = [use for use in visit.sources.summary(function.__code__).uses if use.root == parameter]
    if uses and all(use.argument == CREDENTIAL for use in uses):
        return
    if type(value) in kinds.ATOMS:
        visit.label = f"{role} {name}"
        visit.text += visit.encode(value)
        return
    for use in uses:
        link_value(visit, function, use, value, name, role)


def link_passed(visit: Visit, function: Any, argument: int | str, value: Any, name: str, role: str) -> str:
    if target := parameter_of(function, argument):
        if role != "attribute" and may_shift(function, target):
            visit.extra_value(f"{role} {name or target[1]}", value)
        return link_argument(visit, *target, value, name or target[1], role)
    return visit.encode(value)


def link_receiver(visit: Visit, function: Any, receiver: Any, name: str) -> str:
    """A method's code, and only as much of its object as that code uses."""
    texts = [visit.encode(function), link_passed(visit, function, 0, receiver, name, "attribute")]
    return group("method", texts)


def _read_name(visit: Visit, function: FunctionType, owner: Any, use: Use, target: Target) -> None:
    is_global = isinstance(owner, dict)
    walk = _Walk(visit, function, use, target, use.root, "constant" if is_global else "closure variable")
    key = use.root if is_global else "cell_contents"
    if use.root.startswith(IMPORT):
        walk.finish(walk.imported(use.root.removeprefix(IMPORT), function.__globals__.get("__package__")))
    elif use.mode == STORE and not use.path:
        walk.finish(walk.store(owner, key))
    elif visit.is_state(owner, key):
        walk.finish(walk.state())
    elif is_global and key in _PLACE_NAMES:
        walk.finish("place")
    else:
        value = visit.entry(owner, key) if is_global else visit.attribute(owner, key)
        if value is MISSING and key in function.__builtins__:  # type: ignore[attr-defined,unused-ignore]
            walk.finish(walk.library("builtins", ["builtins", key], ()))
        else:
            walk.finish(walk.follow(value, use.path))


def _read_value(
    visit: Visit, function: Any, value: Any, use: Use, target: Target, name: str, role: str
) -> None:
    walk = _Walk(visit, function, use, target, name, role)
    # Assigning to a parameter does nothing to what it held.
    walk.finish(_WRITE if use.mode == STORE and not use.path else walk.follow(value, use.path))


class _Walk:
    """Follows a use's path step by step. Each method returns the text of what the rest depends on."""

    def __init__(self, visit: Visit, function: Any, use: Use, target: Target, name: str, role: str) -> None:
        self._visit = visit
        self._function = function
        self._use = use
        self._target = target
        self._role = role
        self._rename(name.removeprefix(IMPORT))

    def _rename(self, name: str) -> None:
        self._visit.name = name
        self._visit.label = f"{self._role} {name}"

    def finish(self, text: str) -> None:
        visit = self._visit
        visit.text = text
        if text in (_WRITE, "state", "place", "@", "method(@,@)", "builtins"):
            visit.label = ""  # these texts hold nothing that an edit could change
        if text == _WRITE:
            visit.watches.clear()

    def state(self) -> str:
        return _WRITE if self._use.only_writes() else self._visit.state()

    def store(self, owner: object, key: Any) -> str:
        self._visit.write(owner, key)
        return _WRITE

    def imported(self, name: str, package: str | None) -> str:
        """The user's modules are imported now, to be read. A library is not: its name is enough."""
        try:
            name = importlib.util.resolve_name(name, package)
            if library := library_of_module(name):
                return self.library(library, name.split("."), self._use.path)
            module = importlib.import_module(name)
        except Exception:  # the node will meet the same failure, or guards against it
            return "missing"
        self._visit.entry(sys.modules, name)
        self._rename(name)
        return self.follow(module, self._use.path)

    def library(self, library: str, names: list[str], path: tuple[Step, ...]) -> str:
        attributes = [name for kind, name in path if kind == ATTRIBUTE]
        if names == ["lineage"] and attributes[:1] in (["nodes"], ["rules"], ["pipelines"]):
            return self.follow(importlib.import_module(f"lineage.{attributes[0]}"), path[1:])
        self._visit.spots += hazards.of_name(names + attributes)
        self._visit.label = f"library {names[0]}"
        if names[0] == "builtins":
            return library
        return f"{library} {'.'.join(names)}{revisions_of(library, *attributes)}"

    def follow(self, value: Any, path: tuple[Step, ...]) -> str:
        if value is os.environ:
            return self.library("os", ["os", "environ"], ())
        if issubclass(type(value), ModuleType) and (library := library_of_globals(vars(value))):
            return self.library(library, value.__name__.split("."), path)
        if self._use.mode == PASS and not self._target and not path:
            return "credential"
        if type(value) in kinds.ATOMS or value is MISSING:
            return self._visit.encode(value)
        if not path:
            return self._end(value)
        kind, key = path[0]
        if path[0] == (ATTRIBUTE, IS_NONE):
            return "not None"
        if kinds.has_fingerprint(value):
            methods = _methods_text(self._visit, type(value), key) if kind == ATTRIBUTE else ""
            return self._visit.encode(value) + methods
        if kind == SUPER:
            return self._super(value, path[1:])
        if kind == ATTRIBUTE:
            return self._attribute(value, key, path[1:])
        return self._item(value, path[0], path[1:])

    def _end(self, value: Any) -> str:
        visit = self._visit
        if self._target and not callable(value):
            if self._use.argument == MAY_SHIFT:
                visit.extra_value(f"{self._role} {visit.name}", value)
            return link_argument(visit, *self._target, value, visit.name, self._role)
        if self._use.mode in (READ, PASS) and self._role == "constant" and is_users_function(value):
            return as_data(visit, value)
        is_instance = not isinstance(value, type | partial) and kinds.is_users(type(value))
        if self._use.mode in (CALL, RUN) and is_instance and not kinds.has_fingerprint(value):
            return self._attribute(value, "__call__", ())
        return visit.encode(value)

    def _item(self, value: Any, step: Step, rest: tuple[Step, ...]) -> str:
        visit, (kind, key) = self._visit, step
        stores = self._use.mode == STORE and not rest
        method = kind if kind != KEY else "__setitem__" if stores else "__getitem__"
        if is_users_function(member := kinds.class_attribute(type(value), method)):
            return self._method(member, value)
        if kind != KEY and isinstance(value, ModuleType):  # a function that happens to be called `get`
            return self._in_module(value, kind, ())
        if not isinstance(value, dict | list):
            return self.store(value, EVERY) if stores else visit.encode(value)
        if isinstance(value, list) and (type(key) is not int or not 0 <= key < len(value)):
            key = ANY
        if stores or kind == ENSURE or self._mutates(value, key, rest):
            visit.write(value, EVERY if key is ANY else key)
            if self._use.only_writes():
                return _WRITE
        if key is ANY:
            return self._any_item(value, step, rest)
        if visit.is_state(value, key):
            return self.state()
        if isinstance(value, list):
            item = value[key]
            visit.probe(value, lambda: value[key] is item, key)
        else:
            is_made = kind == KEY and not dict.__contains__(value, key)
            item = default_item(visit, value, key, rest) if is_made else MISSING
            if item is MISSING:
                item = visit.entry(value, key)
            if item is MISSING and hasattr(value, "__missing__"):
                return visit.encode(value)
        self._rename(f"{visit.name}[{key!r}]")
        return self.follow(item, rest)

    def _mutates(self, container: Any, key: Any, rest: tuple[Step, ...]) -> bool:
        """Whether the use changes all of an entry that is a plain container, or may have to create it."""
        if not self._use.only_writes() or len(rest) != 1:
            return False
        is_dict = isinstance(container, dict)
        if self._use.mode == STORE and rest[0][1] is not ANY and not hasattr(container, "__missing__"):
            return False  # one key or attribute of the entry
        if key is ANY:
            entries = list(container.values() if is_dict else container)
        else:
            entries = [dict.get(container, key, []) if is_dict else container[key]]
        return all(isinstance(entry, _MUTABLE) for entry in entries)

    def _any_item(self, container: Any, step: Step, rest: tuple[Step, ...]) -> str:
        visit = self._visit
        if visit.is_state(container):
            return self.state()
        if not self._use.only_writes():
            container = without_defaults(visit, container, (step, *rest))
        entries = container.values() if isinstance(container, dict) else container
        if rest and self._use.mode != READ:
            # The key is computed at run time, so the rest of the path is followed in every entry.
            mode = READ if self._use.mode == PASS else self._use.mode
            use = self._use._replace(path=rest, mode=mode, indirect=False)
            for entry in list(entries):
                if self._use.mode == STORE or kinds.is_users(type(entry)):
                    link_value(visit, self._function, use, entry, f"{visit.name}[...]", self._role)
                elif use.only_writes():
                    link_value(visit, self._function, use._replace(indirect=True), entry, "", self._role)
        elif self._target and _may_change(visit, *self._target):
            for entry in list(entries):
                if type(entry) not in kinds.ATOMS:
                    link_argument(visit, *self._target, entry, f"{visit.name}[...]", self._role)
                    visit.leads.append(visit.links.pop())
        if self._use.mode == STORE:
            visit.writes += tuple(place for unit in visit.links for place in visit.units.visit(unit).writes)
            visit.links.clear()
            return _WRITE
        return "" if self._use.indirect else visit.encode(container)

    def _super(self, receiver: Any, rest: tuple[Step, ...]) -> str:
        code = self._function.__code__
        order = (receiver if isinstance(receiver, type) else type(receiver)).__mro__
        if "__class__" in code.co_freevars and rest:
            owner = self._function.__closure__[code.co_freevars.index("__class__")].cell_contents
            if owner in order:
                member = self._inherited(order[order.index(owner) + 1 :], rest[0][1])
                return self._member(member, receiver, rest[0][1], rest[1:])
        return self._visit.encode(receiver)

    def _attribute(self, value: Any, name: str, rest: tuple[Step, ...]) -> str:
        visit, kind = self._visit, type(value)
        if name == "__class__":
            return self.follow(kind, rest)
        is_module = issubclass(kind, ModuleType)
        is_class = issubclass(kind, type)
        if is_class and not kinds.is_users(value):
            self.library("", kinds.short_name(value).split("."), ((ATTRIBUTE, name),))
            return visit.encode(value)
        owner = vars(value) if is_module else value
        member = MISSING if is_module else self._inherited((value if is_class else kind).__mro__, name)
        if self._use.mode == STORE and not rest:
            if isinstance(member, property) and not is_class:
                return self._method(member.fset, value)
            return self.store(owner, name)
        if isinstance(member, _Written) or visit.is_assigned(owner, name):
            self._rename(f"{visit.name}.{name}")
            return self.state()
        if name in ("__doc__", "__name__") and (is_class or is_module or kind is FunctionType):
            text = getattr(value, name) if is_class else visit.attribute(value, name)
            return visit.encode(clean_doc(text) if isinstance(text, str) else None)
        if is_module:
            return self._in_module(value, name, rest)
        held = MISSING if is_class or _is_computed(member) else self._held(value, name, member)
        if held is not MISSING:
            self._rename(f"{visit.name}.{name}")
            return self.follow(held, rest)
        return self._member(member, value, name, rest)

    def _inherited(self, order: tuple[type, ...], name: str) -> Any:
        for cls in order:
            if not kinds.is_users(cls):
                member = vars(cls).get(name, MISSING)
            elif self._visit.is_state(cls, name):
                return _Written()
            else:
                member = self._visit.class_entry(cls, name)
            if member is not MISSING:
                return member
        return MISSING

    def _in_module(self, module: ModuleType, name: str, rest: tuple[Step, ...]) -> str:
        if name not in vars(module) and "__path__" in vars(module):
            with suppress(Exception):  # as in `imported`
                importlib.import_module(f"{module.__name__}.{name}")
        held = self._visit.entry(vars(module), name)
        if held is MISSING and ("__getattr__" in vars(module) or name == "__dict__"):
            return self._visit.encode(module)
        self._rename(f"{self._visit.name}.{name}")
        return self.follow(held, rest)

    def _held(self, value: Any, name: str, member: Any) -> Any:
        """An attribute that the instance itself holds, if its attributes are ours to read."""
        visit, kind = self._visit, type(value)
        is_wrapper = kind is FunctionType and name in value.__dict__
        if not (is_wrapper or kinds.is_users(kind) or kinds.is_record(kind)):
            return MISSING
        if isinstance(member, MemberDescriptorType):
            return visit.attribute(value, name)
        tables = ["__dict__"] if kind.__dictoffset__ else []
        if hasattr(kind, "__pydantic_private__"):
            tables += ["__pydantic_private__", "__pydantic_extra__"]
        for table in (visit.attribute(value, attribute) for attribute in tables):
            if isinstance(table, dict) and (held := visit.entry(table, name)) is not MISSING:
                return held
        return MISSING

    def _member(self, member: Any, receiver: Any, name: str, rest: tuple[Step, ...]) -> str:
        """What a class provides: a method, a property or a class attribute."""
        visit = self._visit
        is_class = isinstance(receiver, type)
        cls = receiver if is_class else type(receiver)
        if isinstance(member, _Written):
            return self.state()
        if isinstance(member, property | cached_property) and not is_class:
            visit.caches += (member,) * isinstance(member, cached_property)
            member = member.fget if isinstance(member, property) else member.func
        if type(member) is classmethod and parameter_of(member.__func__, 0):
            return self._method(member.__func__, cls)
        if type(member) is staticmethod and kinds.is_users(cls):
            return self.follow(member.__func__, rest)
        if is_users_function(member) or parameter_of(member, 0):
            return self.follow(member, rest) if is_class else self._method(member, receiver)
        if member is MISSING and kinds.is_users(cls) and not is_class and not hasattr(cls, "__getattr__"):
            return "missing"
        is_plain = member is not MISSING and not hasattr(type(member), "__get__")
        if is_plain and kinds.is_users(cls) and not issubclass(cls, enum.Enum) and not name.startswith("__"):
            self._rename(f"{visit.name}.{name}")
            return self.follow(member, rest)
        return self._library_member(receiver, name, rest)

    def _library_member(self, receiver: Any, name: str, rest: tuple[Step, ...]) -> str:
        called, kind = not rest and self._use.mode in (CALL, RUN), type(receiver)
        is_container = issubclass(kind, _MUTABLE) or kinds.descends_from(kind, *_SINKS)
        if is_container and name in WRITERS and not (called or rest):  # handed on as a callback
            return self.store(receiver, EVERY)
        if called and is_container and (name in WRITERS or name in TAKERS):
            self.store(receiver, EVERY)
            return self.state()
        if called and name in ("write", "writelines", "flush") and kinds.descends_from(kind, "io._IOBase"):
            return self.store(receiver, EVERY)
        return self._visit.encode(receiver)

    def _method(self, function: Any, receiver: Any) -> str:
        return link_receiver(self._visit, function, receiver, self._visit.name)


def _may_change(visit: Visit, function: FunctionType, parameter: str) -> bool:
    uses = visit.sources.summary(function.__code__).uses
    return any(use.root == parameter and (use.mode == RUN or use.only_writes()) for use in uses)


def _methods_text(visit: Visit, cls: type, name: str) -> str:
    """The code of a method and of those it names. A fingerprint covers an object's data, not its code."""
    names, texts = [name], []
    for current in names:  # the loop appends to it
        for base in filter(kinds.is_users, cls.__mro__):
            member = visit.class_entry(base, current)
            member = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if isinstance(member, FunctionType) and is_users_function(member):
                summary = visit.sources.summary(member.__code__)
                texts.append(summary.digest)
                names += sorted(summary.attributes.difference(names))
    return "".join(texts)


def _is_computed(member: Any) -> bool:
    """Whether a class's member decides an attribute, whatever the instance holds under that name."""
    is_descriptor = hasattr(type(member), "__set__") and not isinstance(member, MemberDescriptorType)
    return is_descriptor or isinstance(member, cached_property)


class _Written:
    """Stands for a class attribute that is state."""
