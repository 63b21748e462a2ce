"""From declarations to a graph. Every mistake is a `DefinitionError`, raised before anything runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, get_args, get_origin

from lineage.data.classes import NotData, bare, members, type_name
from lineage.data.codecs import codec_tag
from lineage.data.paths import ABSENT
from lineage.data.valuetype import Misfit, ValueType, value_type
from lineage.errors import DefinitionError, suggest
from lineage.graph.declarations import NO_DEFAULT, Declarations, InputSpec, NodeSpec, ResourceSpec, WiredInput
from lineage.graph.graph import Graph, Input, Node
from lineage.graph.signatures import Signatures
from lineage.graph.typecheck import assignable
from lineage.graph.wiring import Link, Wiring, check_wired_input, links_of


def build_graph(declared: Declarations) -> Graph:
    specs = declared.specs
    graph = Graph(
        name=declared.pipeline,
        inputs={name: _input(spec) for name, spec in specs.items() if isinstance(spec, InputSpec)},
        resources={name: spec for name, spec in specs.items() if isinstance(spec, ResourceSpec)},
        nodes={},
        readers={},
        glossary=declared.glossary,
        strict=declared.strict,
        includes=declared.includes,
        essential=declared.essential,
    )
    signatures = Signatures()
    unwired: dict[str, tuple[Node, list[Link]]] = {}
    for name, spec in specs.items():
        if isinstance(spec, NodeSpec):
            parameters, hints = signatures.of(spec)
            if "return" not in hints:
                raise DefinitionError(f"Node {name!r} has no return annotation. Add one, such as `-> str`.")
            result = _storable(_one_result(spec, hints["return"]), f"The result of node {name!r}")
            node = Node(name, spec, hints, result, parameters.positional)
            if spec.effect is not None:
                _check_effect(node, graph)
            links = links_of(node, parameters, specs)
            sources = [link.source for link in links if link.source not in graph.resources]
            node.parents = tuple(dict.fromkeys([*sources, spec.over] if spec.over else sources))
            unwired[name] = node, links

    wiring = Wiring(graph)
    for rank, name in enumerate(_parents_first({name: node for name, (node, _) in unwired.items()})):
        node, links = unwired[name]
        node.rank = rank
        wiring.connect(node, links)
        graph.nodes[name] = node
    for spec in specs.values() if declared.includes else ():
        if isinstance(spec, WiredInput):
            check_wired_input(spec, graph, specs)
    for name, node in graph.effects.items():
        if node.spec.each and graph.scoping:
            raise DefinitionError(
                f"Node {name!r}: in a dialogue, an effect cannot fan out; collect the items in another node."
            )
    return graph


def _one_result(spec: NodeSpec, returned: Any) -> Any:
    if spec.batch is None:
        return returned
    if codec_tag(get_origin(kind := members(returned)[0]) or kind) == "$array":
        return returned  # its rows are the results
    if get_origin(bare(returned)) not in (list, Sequence):
        raise DefinitionError(
            f"Node {spec.name!r} takes a batch, so it returns a list of one result for each item, "
            f"not {type_name(returned)}."
        )
    return get_args(bare(returned))[0]


def _check_effect(node: Node, graph: Graph) -> None:
    target, returned = node.spec.effect, node.result.annotation
    if target not in graph.resources:
        raise DefinitionError(
            f"Node {node.name!r}: effect= names {target!r}, which is not a resource."
            f"{suggest(target, graph.resources)}"
        )
    if not node.spec.each and (returned is Any or assignable(returned, Mapping[str, Any]) is False):
        raise DefinitionError(
            f"Node {node.name!r} is an effect, so it returns its records by key, as dict[str, ...], "
            f"not {type_name(returned)}."
        )


def _storable(annotation: Any, owner: str) -> ValueType:
    try:
        return value_type(annotation)
    except NotData as error:
        raise DefinitionError(f"{owner} cannot be stored: {error}.") from None


def _input(spec: InputSpec) -> Input:
    kind = _storable(spec.annotation, f"Input {spec.name!r}")
    try:
        default = ABSENT if spec.default is NO_DEFAULT else kind.to_tree(spec.default)
    except Misfit as misfit:
        raise DefinitionError(f"The default of input {misfit.at(spec.name)}") from None
    return Input(spec, kind, default)


def _parents_first(nodes: dict[str, Node]) -> list[str]:
    """In the order of declaration, as far as the edges allow."""
    position = {name: index for index, name in enumerate(nodes)}
    if all(position.get(parent, -1) < position[name] for name in nodes for parent in nodes[name].parents):
        return list(nodes)  # in order already, so there is no cycle, and no need to load networkx

    import networkx

    edges: networkx.DiGraph[str] = networkx.DiGraph()
    edges.add_nodes_from(nodes)
    edges.add_edges_from(
        (parent, name) for name, node in nodes.items() for parent in node.parents if parent in nodes
    )
    try:
        return list(networkx.lexicographical_topological_sort(edges, key=position.__getitem__))
    except networkx.NetworkXUnfeasible:
        cycle = [edge[0] for edge in networkx.find_cycle(edges)]
        shown = cycle if len(cycle) <= 20 else [*cycle[:19], "..."]
        raise DefinitionError(f"The nodes form a cycle: {' -> '.join([*shown, cycle[0]])}.") from None
