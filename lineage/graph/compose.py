"""One pipeline inside another. Its nodes are copied under a prefix, so nothing else has to know of it."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import FrameType
from typing import Any

from lineage.errors import DefinitionError, suggest
from lineage.graph.address import AddressLike
from lineage.graph.declarations import Declarations, InputSpec, NodeSpec, ResourceSpec, Spec, WiredInput


def with_included(
    outer: Declarations,
    inner: Declarations,
    prefix: str,
    inputs: Mapping[str, AddressLike],
    when: Sequence[AddressLike],
    caller: FrameType | None,
) -> Declarations:
    """A copy of `outer`, so that a refusal leaves it as it was. No included node runs unless `when` holds."""
    _check(outer, inner, prefix, inputs)
    both = copy.copy(outer)
    both.specs, both.includes = dict(outer.specs), dict(outer.includes)
    if (
        prefix in both.includes and caller and "__file__" not in caller.f_globals
    ):  # a notebook's cell, run again
        both.specs = {name: spec for name, spec in both.specs.items() if not name.startswith(f"{prefix}/")}
        both.includes = {
            name: of for name, of in both.includes.items() if not f"{name}/".startswith(f"{prefix}/")
        }
    try:
        if prefix in both.specs or prefix in both.includes:
            both.add(InputSpec(prefix, Any))  # raises, and names what has the name
        for spec in _copies(inner, prefix, inputs, when):
            both.add(spec)
    except DefinitionError as clash:
        raise DefinitionError(f"{inner.pipeline!r} cannot be included as {prefix!r}. {clash}") from None
    both.includes[prefix] = inner.pipeline
    both.includes.update({f"{prefix}/{name}": pipeline for name, pipeline in inner.includes.items()})
    return both


def _check(outer: Declarations, inner: Declarations, prefix: object, inputs: object) -> None:
    subject = f"{inner.pipeline!r} cannot be included in {outer.pipeline!r}"
    own = [name for name, spec in inner.specs.items() if isinstance(spec, InputSpec)]
    if inner is outer:
        raise DefinitionError(f"Pipeline {outer.pipeline!r} cannot include itself.")
    if not isinstance(prefix, str) or not prefix or {*"[./"} & {*prefix}:
        raise DefinitionError(f"{subject} as {prefix!r}: use a name without '[', '.' or '/'.")
    if any(isinstance(spec, InputSpec) and spec.is_log for spec in inner.specs.values()):
        raise DefinitionError(
            f"{subject}, as it is a dialogue. Include the pipeline in the dialogue instead."
        )
    if not isinstance(inputs, Mapping):
        raise DefinitionError(f"{subject}: inputs= takes a dict from its inputs to addresses.")
    for name in inputs.keys() - own:
        raise DefinitionError(f"{subject}: it has no input {name!r}.{suggest(name, own)}")


def _copies(
    inner: Declarations, prefix: str, inputs: Mapping[str, AddressLike], when: Sequence[AddressLike]
) -> list[Spec]:
    renamed = {
        name: name if isinstance(spec, ResourceSpec) else f"{prefix}/{name}"
        for name, spec in inner.specs.items()
    }
    guards = {f"{prefix}/(when {number})": address for number, address in enumerate(when)}
    copies: list[Spec] = [WiredInput(name, Any, address) for name, address in guards.items()]
    scopes: dict[int, Mapping[str, str]] = {}

    def scope_of(old: Mapping[str, str] | None) -> Mapping[str, str]:
        if id(old) not in scopes:
            names = renamed if old is None else {local: renamed[full] for local, full in old.items()}
            scopes[id(old)] = {**names, **{name: name for name in guards}}
        return scopes[id(old)]

    for name, spec in inner.specs.items():
        if isinstance(spec, ResourceSpec):
            copies.append(replace(spec, origin=spec.origin or inner.pipeline))
        elif isinstance(spec, NodeSpec):
            copies.append(
                replace(spec, name=renamed[name], scope=scope_of(spec.scope), when=(*guards, *spec.when))
            )
        elif isinstance(spec, WiredInput):
            copies.append(replace(spec, name=renamed[name], scope=scope_of(spec.scope)))
        elif name in inputs:
            copies.append(WiredInput(renamed[name], spec.annotation, inputs[name]))
        else:
            copies.append(replace(spec, name=renamed[name]))
    return copies
