"""Matching the objects handed to `open` with the resources that a pipeline declares."""

from __future__ import annotations

from collections.abc import Mapping

from lineage.data.classes import members, type_name
from lineage.data.paths import allows_none
from lineage.errors import InputError, suggest
from lineage.graph.declarations import NO_DEFAULT
from lineage.graph.definition import Definition
from lineage.graph.graph import Graph
from lineage.graph.structure import Program, fingerprint_of
from lineage.graph.typecheck import assignable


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
    fingerprints = {name: fingerprint_of(name, resource) for name, resource in resources.items()}
    return Program(graph, structures, {**targets_of(graph, given), **resources}, fingerprints)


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
