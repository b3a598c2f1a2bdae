"""`implicit` against DICE on larger, featureless and heterophilous graphs, by the judge's GCN."""

import sys

from harness import (
    blind_attack,
    in_fresh_process,
    judge_score,
    judged_split,
    print_table,
    split_graph,
)

from graphward.models.metrics import accuracy
from graphward.models.training import built_in_model

GRAPHS = (
    "pubmed",
    "amazon_computers",
    "coauthor_physics",
    "polblogs",
    "chameleon_filtered",
    "actor",
    "minesweeper",
)


def row(name):
    split = judged_split(name, 0) / "split.json"
    graph = split_graph(name, split)
    test = graph.test_nodes
    mlp = accuracy(graph.labels[test], built_in_model("mlp").fit([graph], 0).predict(graph)[test])
    (flips, seconds), memory = in_fresh_process(blind_attack, name, 0)
    clean, dice, implicit = (
        judge_score(name, 0, file, ["gcn"], runs=1)["gcn"]
        for file in (None, blind_attack(name, 0, "dice")[0], flips)
    )
    scores = mlp, clean["last"], dice["last"], implicit["last"], implicit["best_val"]
    return [name, f"{graph.num_nodes:,}", f"{len(graph.pairs):,}", *scores, seconds, memory]


if __name__ == "__main__":
    header = "Graph Nodes Edges MLP Clean DICE implicit implicit,best Seconds GB".split()  # noqa: SIM905
    print_table(header, map(row, sys.argv[1:] or GRAPHS))
