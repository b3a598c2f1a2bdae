"""Time and memory against DeepRobust's Metattack, each side in a fresh process.

Needs `pip install --no-deps deeprobust`, and an idle machine.
"""

import contextlib
import importlib
import io
import sys
import time
import types
from pathlib import Path

from harness import (
    CITATION_GRAPHS,
    in_fresh_process,
    print_machine,
    print_table,
    split_graph,
)

PEER_FLIPS = 3


def import_metattack():
    """The package's own `__init__` imports attacks that need compiled extras, so it is skipped."""
    parent = importlib.import_module("deeprobust.graph")
    package = types.ModuleType("deeprobust.graph.global_attack")
    package.__path__ = [str(Path(parent.__file__).parent / "global_attack")]
    sys.modules[package.__name__] = package
    package.BaseAttack = importlib.import_module(f"{package.__name__}.base_attack").BaseAttack
    return importlib.import_module(f"{package.__name__}.mettack").Metattack


def peer_seconds_per_flip(name):
    """Meta-Self at its published settings. Sparse features are DeepRobust's faster input."""
    import numpy as np
    import scipy.sparse as sp
    import torch

    graph = split_graph(name)
    classes, train = len(graph.classes), graph.train_nodes
    # Metattack reads only the sizes and the predictions of its surrogate.
    surrogate = types.SimpleNamespace(
        nclass=classes,
        nfeat=graph.num_features,
        hidden_sizes=[16],
        with_relu=False,
        output=torch.eye(classes)[graph.labels.copy()],
    )
    attack = import_metattack()(surrogate, graph.num_nodes, graph.features.shape, lambda_=0)
    inputs = (
        sp.csr_matrix(graph.features, copy=True),
        graph.adjacency.toarray(),
        graph.labels.copy(),
    )
    unlabelled = np.setdiff1d(np.arange(graph.num_nodes), train)
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        attack.attack(*inputs, train.copy(), unlabelled, PEER_FLIPS, ll_constraint=False)
    return (time.perf_counter() - start) / PEER_FLIPS


def our_seconds(name, method, budget, settings):
    import graphward

    result = graphward.attack_graph(split_graph(name), method=method, budget=budget, **settings)
    return result.seconds, len(result.flips)


def rows(name, peer, attacks):
    for method, budget, settings in attacks:
        (seconds, flips), memory = in_fresh_process(our_seconds, name, method, budget, settings)
        label = " ".join([method, *(f"{key} {value}" for key, value in settings.items())])
        ratio = f"{peer * flips / seconds:,.0f}" if peer else "–"
        yield [name, label, flips, seconds, 1000 * seconds / flips, ratio, f"{memory:.2f}"]


def main():
    print_machine()
    table = []
    for name in CITATION_GRAPHS:
        peer, memory = in_fresh_process(peer_seconds_per_flip, name)
        seconds = peer * PEER_FLIPS
        table.append([name, "DeepRobust", PEER_FLIPS, seconds, 1000 * peer, 1, f"{memory:.2f}"])
        attacks = [("implicit", "5%", {}), ("metattack", "5%", {})]
        if name == "cora":
            attacks += [("smmp", "1%", {}), ("smmp", "0.2%", {"depth": 2})]
            attacks += [("atkse", "1%", {}), ("epoatk", "0.5%", {})]
        table += rows(name, peer, attacks)
    table += rows("pubmed", None, [("implicit", "5%", {}), ("metattack", "0.05%", {})])
    print_table(["Graph", "Attack", "Flips", "Seconds", "ms per flip", "Times faster", "GB"], table)


if __name__ == "__main__":
    main()
