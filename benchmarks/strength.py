"""How far `implicit` lowers the independent judge's models, and whether our victims agree."""

import itertools

import numpy as np
from harness import (
    CITATION_GRAPHS,
    VICTIMS,
    blind_attack,
    judge_score,
    judged_split,
    print_table,
    split_graph,
)
from published import TABLE_1

from graphward.graph.flips_file import read_flips
from graphward.models.metrics import accuracy
from graphward.models.training import built_in_model

SPLITS = (0, 1, 2)


def judged(name, seed, flips):
    """Victims × (last epoch, best validation epoch)."""
    result = judge_score(name, seed, flips)
    return [[result[victim]["last"], result[victim]["best_val"]] for victim in VICTIMS]


def built_in(name, seed, flips):
    split = judged_split(name, seed) / "split.json"
    graph = split_graph(name, split)
    graph = read_flips(flips, graph).apply(graph) if flips else graph
    test, scores = graph.test_nodes, []
    for victim in VICTIMS:
        runs = [built_in_model(victim).fit([graph], run) for run in range(3)]
        stops = [(run.predict(graph), run.early_stopped.predict(graph)) for run in runs]
        scores.append(
            np.mean([[accuracy(graph.labels[test], p[test]) for p in s] for s in stops], 0)
        )
    return scores


def main():
    cases = [
        (name, seed, flips)
        for name, seed in itertools.product(CITATION_GRAPHS, SPLITS)
        for flips in (None, blind_attack(name, seed)[0])
    ]
    shape = len(CITATION_GRAPHS), len(SPLITS), 2, len(VICTIMS), 2
    theirs, ours = (np.reshape([f(*case) for case in cases], shape) for f in (judged, built_in))
    clean, poisoned = theirs.mean(1).transpose(1, 0, 2, 3).reshape(2, -1, 2)
    papers = np.subtract(TABLE_1["clean"], TABLE_1["smmp"])
    drops = clean - poisoned
    cells = np.column_stack([clean[:, 0], poisoned[:, 0], drops[:, 0], papers, drops[:, 1]])
    names = [*itertools.product(CITATION_GRAPHS, VICTIMS), ("mean", "")]
    print_table(
        ["Graph", "Victim", "Clean", "Poisoned", "Drop", "Paper's drop", "Drop, best validation"],
        [[*name, *row] for name, row in zip(names, [*cells, cells.mean(0)], strict=True)],
    )
    gaps = np.abs(ours - theirs)
    print(f"Built-in victims against the judge, mean absolute gap: {gaps.mean():.2f} points")
    print(f"  clean {gaps[:, :, 0].mean():.2f}, poisoned {gaps[:, :, 1].mean():.2f}")

    limited = [
        judge_score("cora", seed, blind_attack("cora", seed, max_homophily_drop="1%")[0], ["gcn"])
        for seed in SPLITS
    ]
    print("\nCora with --max-homophily-drop 1%\n")
    print_table(
        ["Split", "Flips", "GCN", "True homophily"],
        [
            [seed, result["flips"], result["gcn"]["last"], f"{result['homophily']:.4f}"]
            for seed, result in zip(SPLITS, limited, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
