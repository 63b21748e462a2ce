"""A pipeline as a part of a dialogue's plan."""

from collections.abc import Mapping
from types import FrameType
from typing import Any

from lineage.errors import DefinitionError
from lineage.graph.address import AddressLike
from lineage.graph.declarations import NO_DEFAULT
from lineage.pipeline import Pipeline, definition_of
from lineage.pipelines.addresses import BY_NAME, Addresses


def include_in_plan(
    outer: Pipeline,
    inner: Pipeline,
    name: str,
    inputs: Mapping[str, AddressLike] | None,
    addresses: Addresses,
    when: AddressLike,
    caller: FrameType,
) -> dict[str, Any]:
    """Returns the parts of the plan, with their types: the included nodes that no other of them reads."""
    if not isinstance(inner, Pipeline):
        raise DefinitionError(f"include takes a Pipeline, not a {type(inner).__name__}.")
    subject = f"{inner.name!r} cannot be included in {outer.name!r}"
    if name in BY_NAME:
        raise DefinitionError(f"{subject} as {name!r}: that name is taken by the dialogue itself.")
    graph, given = definition_of(inner).graph(), inputs if isinstance(inputs, Mapping) else {}
    hints = {each: source.type.annotation for each, source in graph.inputs.items() if each in given}
    wired = addresses.wire({"inputs": inputs}, hints)["inputs"]
    for each, source in graph.inputs.items() if len(hints) == len(given) else ():
        spec = source.spec
        if each not in wired and spec.default is NO_DEFAULT and spec.path is None and not spec.is_log:
            raise DefinitionError(
                f"{subject}: nothing in a conversation would set its input {each!r}. "
                f"Wire it, as in inputs={{{each!r}: 'facts.SLOT'}}, or give it a default."
            )
    definition_of(outer).include(definition_of(inner), name, wired, [when], caller)
    read = {parent for node in graph.nodes.values() for parent in node.parents}
    finals = {each: graph.type_of(each) for each in graph.nodes if each not in read}
    return {f"{name}/{each}": kind.annotation for each, kind in finals.items() if kind}
