"""Graphs of other libraries, read by their attributes so that none of them is imported."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphward.errors import InputError
from graphward.graph.arrays import adjacency_edges, from_arrays
from graphward.graph.columns import Columns
from graphward.graph.graph import Bools, Graph
from graphward.graph.notes import listed
from graphward.graph.splits import PARTS


def from_matrices(adjacency: Any, features: Any, labels: Any) -> Graph:
    labels = _untensored(labels)
    if not hasattr(labels, "__len__"):
        raise InputError("The third of (adjacency, features, labels) must hold a label per node.")
    edges, weights = adjacency_edges(_untensored(adjacency), len(labels))
    return from_arrays(edges, _untensored(features), labels, weights=weights)


def from_pyg(data: Any) -> Graph:
    def attribute(name: str) -> Any:
        return _untensored(getattr(data, name, None))

    edge_index, labels = attribute("edge_index"), attribute("y")
    if edge_index is None or labels is None or np.shape(labels)[:1] != (data.num_nodes,):
        raise InputError("A Data object needs `edge_index`, and `y` with one label per node.")
    masks = {part: mask for part in PARTS if (mask := attribute(f"{part}_mask")) is not None}
    split, notes = first_split(masks, len(labels))
    return from_arrays(
        np.transpose(edge_index),
        attribute("x"),
        labels,
        weights=attribute("edge_weight"),
        split=split,
        notes=notes,
    )


def from_networkx(network: Any, columns: Columns) -> Graph:
    from graphward.graph.tables import attribute_table, from_node_table

    position = {node: index for index, node in enumerate(network.nodes)}
    records = [
        {str(key): _untensored(value) for key, value in attributes.items()}
        for attributes in network.nodes.values()
    ]
    names = sorted({name for record in records for name in record})
    if columns.label not in names:
        raise InputError(
            f"No node has the attribute {columns.label!r}; found {listed(names) or 'none'}. "
            "Name the label with Columns(label=...)."
        )
    ids = [str(node) for node in position]
    links = list(network.edges(data=columns.weight, default=1))
    return from_node_table(
        attribute_table({name: [record.get(name) for record in records] for name in names}, ids),
        columns,
        ids=ids,
        edges=[(position[source], position[target]) for source, target, _ in links],
        weights=[weight for _, _, weight in links],
        name=str(network.name or "graph"),
        undirected=not network.is_directed(),
    )


def first_split(
    masks: Mapping[str, Any], num_nodes: int
) -> tuple[dict[str, Bools] | None, list[str]]:
    """The masks of the first split, from N, K×N or N×K masks, and a note if there were more."""
    if "train" not in masks:
        return None, []
    stacks = {}
    for part, mask in masks.items():
        stack = np.atleast_2d(mask)
        stack = stack if stack.shape[-1] == num_nodes else stack.T
        if stack.shape[1:] != (num_nodes,) or not len(stack) or not np.isin(stack, (0, 1)).all():
            raise InputError(f"The {part} mask must hold one boolean for each of the nodes.")
        stacks[part] = stack
    splits = len(stacks["train"])
    notes = [f"Took the first of {splits} splits."] if splits > 1 else []
    return {part: stack[0].astype(np.bool_) for part, stack in stacks.items()}, notes


def _untensored(value: Any) -> Any:
    """A tensor, on any device, as a NumPy or SciPy array; anything else as it is."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if str(tensor.layout) == "torch.strided":
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    coordinates = tuple(entries.indices().numpy())
    return sp.coo_array((entries.values().numpy(), coordinates), shape=tuple(tensor.shape))
