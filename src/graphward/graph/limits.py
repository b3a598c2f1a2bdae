"""Sizes that are refused before memory is taken for them."""

from __future__ import annotations

from graphward.errors import InputError

MAX_NODES = 50_000_000
MAX_EDGES = 1_000_000_000
MAX_FEATURES = 50_000_000
MAX_ARRAY_BYTES = 64 * 10**9


def check_size(*, nodes: int = 0, edges: int = 0, features: int = 0, array_bytes: int = 0) -> None:
    for size, limit, what in (
        (nodes, MAX_NODES, "nodes"),
        (edges, MAX_EDGES, "edges"),
        (features, MAX_FEATURES, "features"),
        (array_bytes, MAX_ARRAY_BYTES, "bytes in one array"),
    ):
        if size > limit:
            raise InputError(f"The graph has {size:,} {what}; the limit is {limit:,}.")
