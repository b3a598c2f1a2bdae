"""The time to train the built-in victims, against the judge's. Needs an idle machine."""

import json
import runpy
import time
import warnings

from harness import (
    CITATION_GRAPHS,
    VICTIMS,
    graph_file,
    judge_file,
    judged_split,
    print_machine,
    print_table,
    split_graph,
)

from graphward.models.training import built_in_model


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def train_and_predict(victim, graph):
    fitted = built_in_model(victim).fit([graph], 0)
    return fitted.predict(graph), fitted.early_stopped.predict(graph)


def rows():
    judge = runpy.run_path(str(judge_file()))
    for name in CITATION_GRAPHS:
        split = json.loads((judged_split(name, 0) / "split.json").read_text())
        graph = split_graph(name, split)
        judges_graph = judge["read_graph"](graph_file(name))
        if name == CITATION_GRAPHS[0]:  # The first run of each pays for late imports.
            judge["train"]("gcn", *judges_graph, split, 0)
            train_and_predict("gcn", graph)
        for victim in VICTIMS:
            theirs = seconds(judge["train"], victim, *judges_graph, split, 0)
            ours = seconds(train_and_predict, victim, graph)
            yield [name, victim, f"{theirs:.2f}", f"{ours:.2f}", theirs / ours]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", message="Sparse")
    print_machine()
    print_table(["Graph", "Victim", "Judge, s", "Built in, s", "Times faster"], rows())
