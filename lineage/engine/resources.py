"""Matching the objects handed to `open` with the resources that a pipeline declares."""

from __future__ import annotations

from collections.abc import Mapping
from types import FunctionType
from weakref import WeakKeyDictionary

from lineage.codehash.watch import Watch, watch_of_data
from lineage.data.classes import members, type_name
from lineage.data.paths import allows_none
from lineage.errors import InputError, suggest
from lineage.graph.declarations import NO_DEFAULT
from lineage.graph.definition import Definition
from lineage.graph.graph import Graph, Node
from lineage.graph.structure import Fingerprint, Program, fingerprint_of
from lineage.graph.typecheck import assignable

_fingerprints: WeakKeyDictionary[object, dict[str, tuple[Watch, Fingerprint]]] = WeakKeyDictionary()


def check_resources(graph: Graph, given: Mapping[str, object] | None) -> None:
    if not isinstance(given, Mapping | None):
        raise InputError(f"resources= takes a dict from name to object, not a {type(given).__name__}.")
    for name, resource in (given or {}).items():
        if name not in graph.resources:
            raise InputError(
                f"Pipeline {graph.name!r} has no resource {name!r}.{suggest(name, graph.resources)}"
            )
        # A stand-in of another class is welcome; a name or a number where an object belongs is a mistake.
        declared = graph.resources[name].annotation
        if isinstance(resource, type) and resource in members(declared):
            raise InputError(f"Resource {name!r} is the class {resource.__name__}. Give an instance of it.")
        if (
            type(resource) in (str, int, float, bool, dict, list)
            and assignable(type(resource), declared) is False
        ):
            raise InputError(
                f"Resource {name!r} must be {type_name(declared)}, not {type(resource).__name__}."
            )


def program_of(definition: Definition, given: Mapping[str, object] | None) -> Program:
    graph, structures = definition.hashed()
    resources = {name: _resource(graph, given, name) for name in graph.users}
    for name, users in graph.users.items():
        if resources[name] is None and not allows_none(graph.resources[name].annotation):
            for node in users:
                hints = [node.hints.get(p, ...) for p, used in node.resources.items() if used == name]
                if not all(map(allows_none, hints)):
                    raise _lacking(node.name, name)
    fingerprints = {name: _fingerprint(name, resource) for name, resource in resources.items()}
    return Program(graph, structures, {**targets_of(graph, given), **resources}, fingerprints)


def _fingerprint(name: str, resource: object) -> Fingerprint:
    """That of plain data is kept until any part of it has changed."""
    if not _is_data(resource):
        return fingerprint_of(name, resource)
    known = _fingerprints.setdefault(resource, {})
    if name in known and not known[name][0].changed():
        return known[name][1]
    watch = watch_of_data(resource)  # first, so that a change meanwhile is noticed next time
    fingerprint = fingerprint_of(name, resource)
    if watch:
        known[name] = watch, fingerprint
    return fingerprint


def _is_data(resource: object) -> bool:
    """Its very class must say so, since a subclass may read anything."""
    return "_is_plain_data" in vars(type(resource))


def only_computes(node: Node, resources: Mapping[str, object]) -> bool:
    """Whether it is one of lineage's own steps, with no model or database to wait for."""
    # By its globals, since `wraps` gives a user's function the `__module__` of ours.
    fn = node.spec.fn
    module = str(fn.__globals__.get("__name__")) if type(fn) is FunctionType else ""
    is_own = node.spec.pure or module.startswith("lineage.nodes.")
    used = map(resources.get, node.resources.values())
    return is_own and all(each is None or _is_data(each) for each in used)


def targets_of(graph: Graph, given: Mapping[str, object] | None) -> dict[str, object]:
    """The resources that effects are applied to. They enter no hash."""
    targets = {}
    for node in graph.effects.values():
        name = node.spec.effect or ""
        targets[name] = target = _resource(graph, given, name)
        if target is None:
            raise _lacking(node.name, name)
        if not callable(getattr(target, "apply", None)):
            raise InputError(
                f"Resource {name!r} is the target of {node.name!r}, "
                "so it needs a method apply(key, old, new, idempotency_key)."
            )
    return targets


def _resource(graph: Graph, given: Mapping[str, object] | None, name: str) -> object:
    resource, default = (given or {}).get(name), graph.resources[name].default
    return default if resource is None and default is not NO_DEFAULT else resource


def _lacking(node: str, name: str) -> InputError:
    return InputError(
        f"Node {node!r} needs the resource {name!r}. "
        f"Hand it over with open(..., resources={{{name!r}: ...}})."
    )
