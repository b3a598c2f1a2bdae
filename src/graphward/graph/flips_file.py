"""Flips as a `source,target,action` table with the user's node ids."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from graphward.files.csv_text import csv_text
from graphward.graph.flips import Flips
from graphward.graph.graph import Graph, pair_keys

_ACTIONS = ("remove", "add")


def flips_csv(flips: Flips, graph: Graph) -> str:
    rows = (
        (graph.ids[source], graph.ids[target], _ACTIONS[added])
        for (source, target), added in zip(flips.pairs.tolist(), flips.added.tolist(), strict=True)
    )
    return csv_text(("source", "target", "action"), rows)


def read_flips(path: str | os.PathLike[str], graph: Graph) -> Flips:
    """Read flips of `graph`, in the file's order. A pair given in both directions counts once."""
    # Writing flips should not have to wait for Arrow to load.
    from graphward.files.table import read_table
    from graphward.graph.tables import node_pairs

    table = read_table(Path(path), required=["source", "target"])
    source = table["source"]
    pairs = node_pairs(source, table["target"], graph.ids)
    if len(loops := np.flatnonzero(pairs[:, 0] == pairs[:, 1])):
        raise source.error(loops[0], f"node {source.cell(loops[0])!r} cannot be joined to itself.")

    def named(row: int) -> str:
        return " and ".join(repr(graph.ids[node]) for node in pairs[row])

    arcs = pairs[:, 0] * graph.num_nodes + pairs[:, 1]
    _, first, inverse = np.unique(arcs, return_index=True, return_inverse=True)
    if len(repeats := np.flatnonzero(first[inverse] != np.arange(len(arcs)))):
        row = repeats[0]
        earlier = source.locate(first[inverse[row]])
        raise source.error(row, f"{named(row)} are already flipped at {earlier}.")

    if action := table.get("action"):
        joined = graph.has_edges(pairs).tolist()
        for row, text in enumerate(action.text()):
            if text.lower() not in _ACTIONS:
                raise action.error(row, f"action {text!r} is neither 'add' nor 'remove'.")
            if text.lower() == _ACTIONS[joined[row]]:
                state = "already joined" if joined[row] else "not joined"
                raise action.error(
                    row,
                    f"cannot {text.lower()} the edge: {named(row)} are {state}. "
                    "Were these flips made for another graph?",
                )
    _, once = np.unique(pair_keys(pairs, graph.num_nodes), return_index=True)
    return Flips.of(graph, pairs[np.sort(once)])
