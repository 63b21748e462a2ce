"""Connecting each parameter to what it reads, and checking that the types agree."""

from __future__ import annotations

import collections.abc as abc
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args, get_origin

from lineage.data.classes import NotData, members, type_name
from lineage.data.encoding import encode
from lineage.data.paths import NoSuchField, Path, address_text, allows_none, follow, root_type, union_of
from lineage.data.previous import Previous, previous_type
from lineage.data.valuetype import ValueType, value_type
from lineage.errors import DefinitionError, suggest
from lineage.graph.address import AddressLike, split_address
from lineage.graph.declarations import Spec, WiredInput
from lineage.graph.graph import Graph, Node, Wire, whole_type
from lineage.graph.signatures import Parameters
from lineage.graph.typecheck import assignable, is_json_value

_MOST_NESTED = 100
FOLD_PARAMETERS = ("state", "entry", "reading", "position")


class Link(NamedTuple):
    """A parameter (or `None`, for a `when`) and the address it reads, not yet checked against the types."""

    parameter: str | None
    source: str
    path: Path
    dotted: bool
    narrowed: Any
    annotation: Any


def links_of(node: Node, parameters: Parameters, known: Mapping[str, Spec]) -> list[Link]:
    spec = node.spec
    supplied = FOLD_PARAMETERS if spec.shape == "fold" else (spec.each,) if spec.shape == "log_reader" else ()
    addresses: dict[str, AddressLike] = {}
    for name in parameters.names:
        if type(hint := node.hints.get(name, str)) is not type or hint is Previous:
            _find_previous(node, name, hint)
        if name == node.previous:
            continue
        if name in spec.inputs:
            addresses[name] = spec.inputs[name]
        elif name in supplied or name in parameters.bound:
            continue
        elif name not in parameters.optional or _names_a_source(name, node, known):
            addresses[name] = name
    for name, address in spec.inputs.items():
        if name not in addresses and not parameters.catch_all:
            raise DefinitionError(
                f"Node {node.name!r}: inputs= names {name!r}, which is not one of its parameters."
                f"{suggest(name, parameters.names)}"
            )
        addresses[name] = address
    for name in spec.itemized if spec.shape == "fan_out" else ():
        if name not in addresses:
            raise DefinitionError(
                f"Node {node.name!r}: each= names {name!r}, which is not one of its wired parameters."
                f"{suggest(name, addresses)}"
            )

    links = []
    for parameter, address in [*((None, condition) for condition in spec.when), *addresses.items()]:
        try:
            source, path, dotted, narrowed = resolve_address(address, spec.scope, known)
        except NoSuchField as error:
            raise DefinitionError(f"{_place(node, parameter)}: {error}") from None
        hinted = parameter if parameter in parameters.names else parameters.catch_all
        links.append(Link(parameter, source, path, dotted, narrowed, node.hints.get(hinted or "", ...)))
    return links


def _names_a_source(name: str, node: Node, known: Mapping[str, Spec]) -> bool:
    scope = node.spec.scope
    return (full := name if scope is None else scope.get(name)) in known and full != node.name


def resolve_address(
    address: AddressLike, scope: Mapping[str, str] | None, known: Mapping[str, Spec], depth: int = 0
) -> tuple[str, Path, bool, Any]:
    """Like `split_address`, through the wired inputs of included pipelines. Last is any declared type."""
    source, path, dotted = split_address(
        address, known if scope is None else scope, "input, resource or node"
    )
    source, narrowed = source if scope is None else scope[source], getattr(address, "type", None)
    if not isinstance(wired := known[source], WiredInput):
        return source, path, dotted, narrowed
    if depth > _MOST_NESTED:
        raise NoSuchField(f"the input {source!r} is wired to itself.")
    try:
        source, start, is_dotted, outer_type = resolve_address(wired.address, wired.scope, known, depth + 1)
    except NoSuchField as error:
        raise NoSuchField(
            f"the input {wired.name!r} is wired to {wired.address!r}. {error}" if not depth else error
        ) from None
    if outer_type is not None and path:
        path, outer_type = follow(outer_type, path, dotted=dotted)
    return source, (*start, *path), dotted or is_dotted, narrowed or outer_type


def check_wired_input(wired: WiredInput, graph: Graph, known: Mapping[str, Spec]) -> None:
    """Once its source has a type."""
    try:
        source, path, dotted, offered = resolve_address(wired.address, wired.scope, known)
        if (kind := graph.type_of(source)) is None:
            raise NoSuchField(f"{source!r} is a resource. Those are shared by name.")
        offered = offered or follow(kind.annotation, path, dotted=dotted)[1]
        if assignable(offered, wired.annotation) is False:
            raise NoSuchField(_mismatch(wired.annotation, repr(address_text(source, path)), offered))
    except NoSuchField as error:
        raise DefinitionError(f"Input {wired.name!r} of an included pipeline: {error}") from None


def _find_previous(node: Node, parameter: str, hint: Any) -> None:
    if (held := previous_type(hint)) is None:
        return
    returned = node.result.annotation
    if node.previous or parameter in node.spec.inputs or parameter in node.spec.itemized:
        problem = "a node has one Previous, which is its own last result and is wired to nothing."
    elif node.spec.batch:
        problem = "a batch has no one last result. Revise its items in a node without batch=."
    elif not allows_none(hint) or assignable(returned, held) is False:
        problem = (
            f"it gets the node's last result, or None. Annotate it `Previous[{type_name(returned)}] | None`."
        )
    else:
        node.previous = parameter
        return
    raise DefinitionError(f"{_place(node, parameter)}: {problem}")


def _place(node: Node, parameter: str | None) -> str:
    return f"Node {node.name!r}, {f'parameter {parameter!r}' if parameter else 'when='}"


class Wiring:
    """Connects nodes, parents first, so that every source's type is known."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def connect(self, node: Node, links: list[Link]) -> None:
        returned = node.result.annotation
        node.whole = list[returned] if node.spec.shape == "log_reader" else returned  # type: ignore[valid-type]
        for link in links:
            try:
                if link.source in self._graph.resources:
                    self._connect_resource(node, link)
                else:
                    self._connect_value(node, link)
            except NoSuchField as error:
                raise DefinitionError(f"{_place(node, link.parameter)}: {error}") from None
        for parent in node.parents:
            if parent in self._graph.nodes:
                self._graph.nodes[parent].children.append(node)
        if node.spec.shape == "log_reader" and (log := node.spec.over):
            node.entry = Wire(node.spec.each or "", log, (), self._graph.inputs[log].type)
            self._graph.readers.setdefault(log, {}).setdefault(None, []).append(node)

    def _connect_resource(self, node: Node, link: Link) -> None:
        if link.path or link.parameter is None or link.parameter in node.spec.itemized:
            raise NoSuchField(f"{link.source!r} is a resource, so it can only be handed over whole.")
        offered = self._graph.resources[link.source].annotation
        if link.annotation is not ... and all(
            assignable(m, link.annotation) is False for m in members(offered)
        ):
            raise NoSuchField(_mismatch(link.annotation, f"the resource {link.source!r}", offered))
        node.resources[link.parameter] = link.source

    def _connect_value(self, node: Node, link: Link) -> None:
        graph = self._graph
        if source := graph.inputs.get(link.source):
            declared = source.type.annotation
            source_type = value_type(list[declared]) if source.spec.is_log else source.type  # type: ignore[valid-type]
        else:
            source_type = whole_type(graph.nodes[link.source])
        path: Path = ()
        offered = source_type.annotation
        if link.path:
            keys, offered = follow(offered, link.path, dotted=link.dotted)
            path = tuple(encode(key, source_type.classes) for key in keys)
        if link.parameter and link.parameter in node.spec.itemized and root_type(offered):
            path, offered = (*path, "root"), root_type(offered)
        wire = Wire(link.parameter or "", link.source, path, source_type)
        if source:
            first = path[0] if path and isinstance(path[0], str | int) else None
            graph.readers.setdefault(link.source, {}).setdefault(first, []).append(node)
        if link.parameter is None:
            node.conditions.append(wire)
            return
        if link.annotation is ...:
            raise NoSuchField(
                f"it has no annotation. Add one, such as `{link.parameter}: {type_name(offered)}`."
            )
        self._check_types(node, wire, link.narrowed or offered, link.annotation)
        node.wires.append(wire)

    def _check_types(self, node: Node, wire: Wire, offered: Any, wanted: Any) -> None:
        is_each = wire.parameter in node.spec.itemized
        if offered is wanted and not is_each:
            wire.optional = wanted not in (int, str) and allows_none(wanted)
            return
        address = repr(address_text(wire.source, wire.path))
        if any((guard.source, guard.path) == (wire.source, wire.path) for guard in node.conditions):
            # `when` on the same address has ruled out None.
            offered = union_of([m for m in members(offered) if m is not type(None)] or [offered])
        if is_each:
            source = self._graph.inputs.get(wire.source) or self._graph.nodes[wire.source]
            source.is_fanned_out |= not wire.path
            offered = _fan_out(node, offered, address)
            address = f"each item of {address}"
        else:
            wire.optional = allows_none(wanted)
        if is_each and node.spec.batch:
            offered, address = list[offered], f"a batch of {address.removeprefix('each item of ')}"  # type: ignore[valid-type,unused-ignore]
        verdict = assignable(offered, wanted)
        if verdict is False:
            raise NoSuchField(_mismatch(wanted, address, offered))
        if verdict is None:
            wire.check = _checker(wanted)


def _fan_out(node: Node, collection: Any, address: str) -> Any:
    """Set the type of the fan-out as a whole, and return that of the items it reads."""
    result = node.result.annotation
    _, item = _mapped(collection, result, address)
    if node.spec.nested:
        inner, item = _mapped(item, result, f"each item of {address}")
        result = union_of(inner)
    wholes, _ = _mapped(collection, result, address)
    kinds = {get_origin(whole) for whole in wholes}
    if node.whole is not node.result.annotation and kinds.isdisjoint(map(get_origin, members(node.whole))):
        raise NoSuchField(f"each= needs all lists or all dicts, but {address} is {type_name(collection)}.")
    node.whole = union_of(wholes)
    return item


def _mapped(collection: Any, result: Any, address: str) -> tuple[list[Any], Any]:
    """What the collection may be with a result in the place of each item, and the type of its items."""
    wholes, items = [], []
    for option in [Any] if is_json_value(collection) else members(collection):
        cls, arguments = get_origin(option) or option, [a for a in get_args(option) if a is not ...]
        is_class = isinstance(cls, type) and not issubclass(cls, str | bytes)
        if option is type(None) and option is not collection:
            continue  # no collection, so the node is skipped
        if option is Any:
            wholes += [list[result], dict[Any, result]]  # type: ignore[valid-type,unused-ignore]
            items.append(Any)
        elif is_class and issubclass(cls, abc.Mapping):
            key, item = arguments if len(arguments) == 2 else (Any, Any)
            wholes.append(dict[key, result])  # type: ignore[valid-type]
            items.append(item)
        elif is_class and issubclass(cls, abc.Sequence):
            wholes.append(list[result])  # type: ignore[valid-type,unused-ignore]
            items += arguments or [Any]
        else:
            raise NoSuchField(f"each= needs a list or a dict, but {address} is {type_name(collection)}.")
    return wholes, union_of(items)


def _mismatch(wanted: Any, source: str, offered: Any) -> str:
    message = f"it takes {type_name(wanted)}, but {source} is {type_name(offered)}."
    if type_name(wanted) == type_name(offered):
        message += " These are two classes with one name. If it was redefined, declare both ends again."
    return message


def _checker(annotation: Any) -> ValueType | None:
    try:
        return value_type(annotation)
    except NotData:  # a protocol, or `Iterable`: nothing that pydantic could check
        return None
