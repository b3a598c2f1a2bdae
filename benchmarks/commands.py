"""Wall-clock time of whole commands and of their Python functions. Needs an idle machine."""

import subprocess
import sys
import tempfile
import time

from harness import graph_file, in_fresh_process, print_machine, print_table


def command(*arguments):
    with tempfile.TemporaryDirectory() as out:
        words = [sys.executable, "-m", "graphward", *map(str, arguments), "--out", out]
        start = time.perf_counter()
        subprocess.run(words, check=True, capture_output=True)
        return time.perf_counter() - start


def function(name, nodes, options):
    import graphward

    graph = graphward.generate_graph(nodes, num_edges=5 * nodes, num_features=64, seed=1)
    start = time.perf_counter()
    getattr(graphward, name)(graph, **options)
    return time.perf_counter() - start


def rows():
    cora = graph_file("cora")
    yield ["audit (the demo)", command("audit"), "–"]
    yield ["attack cora", command("attack", cora), "–"]
    yield ["audit cora", command("audit", cora), "–"]
    yield ["audit cora --model", command("audit", cora, "--model", "examples/model.py:Net"), "–"]
    yield ["audit cora --thorough", command("audit", cora, "--thorough"), "–"]
    for name, nodes, options in [
        ("audit_graph", 300, {}),
        ("attack_graph", 10_000, {"budget": "1%"}),
        ("attack_graph", 100_000, {"budget": "1%"}),
    ]:
        yield [f"{name}, {nodes:,} nodes", *in_fresh_process(function, name, nodes, options)]


if __name__ == "__main__":
    print_machine()
    print_table(["Run", "Seconds", "GB"], rows())
