"""Theorem 3.1 of the SMMP paper, measured: how far apart nodes stay after each hop."""

import numpy as np
import torch
from harness import CITATION_GRAPHS, print_table, split_graph

import graphward
from graphward.poison.greedy import SMMP
from graphward.poison.greedy.search import clean_trace

HOPS = 4
PAIRS = 4000


def rows(name):
    graph = split_graph(name)
    problem = graphward.Problem(graph=graph, budget=1)
    levels, trace = [problem.knowledge.dense_features], clean_trace(problem)
    for _ in range(HOPS):
        levels.append(trace.propagate(levels[-1]))
    first, second = np.random.default_rng(0).integers(graph.num_nodes, size=(2, PAIRS))
    same = torch.from_numpy(graph.labels[first] == graph.labels[second])
    levels = torch.stack(levels)

    def smmp_input(hops):
        return SMMP(hops=hops).surrogate(problem).first_layer(trace)[1].inputs(levels)

    raw = (levels[0, first] - levels[0, second]).norm(dim=1)
    for surrogate, features in (("GCN", lambda hops: levels[hops]), ("SMMP", smmp_input)):
        row = [name, surrogate]
        for hops in range(HOPS + 1):
            x = features(hops) if hops else levels[0]
            distances = (x[first] - x[second]).norm(dim=1)
            contrast = distances[~same].mean() / distances[same].mean()
            row.append(f"{distances.mean() / raw.mean():.2f} ({contrast:.2f})")
        yield row


if __name__ == "__main__":
    print("Mean distance of random pairs, relative to that of the raw features.")
    print("In brackets: the distance between classes over that within them.\n")
    with torch.no_grad():
        table = [row for name in CITATION_GRAPHS for row in rows(name)]
    print_table(["Graph", "Surrogate", *(f"{hops} hops" for hops in range(HOPS + 1))], table)
