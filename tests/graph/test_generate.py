import numpy as np
import pytest
import scipy.sparse as sp

from graphward.errors import InputError
from graphward.graph.generate import generate_graph


@pytest.mark.parametrize("homophily", [0, 0.25, 0.8, 1])
@pytest.mark.parametrize(("nodes", "edges"), [(20, 20), (100, 400), (2000, 6000)])
def test_request_is_met(nodes, edges, homophily):
    graph = generate_graph(
        nodes, num_edges=edges, num_features=16, num_classes=3, homophily=homophily
    )
    assert (graph.num_nodes, len(graph.pairs), graph.num_features) == (nodes, edges, 16)
    assert np.equal(*graph.labels[graph.pairs].T).mean() == pytest.approx(homophily)
    assert graph.degrees.min() > 0
    assert (graph.synthetic, graph.classes, graph.notes) == (True, ("0", "1", "2"), ())


def test_default_resembles_a_citation_network():
    graph = generate_graph()
    upper = sp.csr_array((np.ones(len(graph.pairs)), graph.pairs.T), shape=(graph.num_nodes,) * 2)
    sizes = np.bincount(graph.labels)
    assert (upper @ upper * upper).sum() > 100
    assert graph.degrees.max() > 5 * graph.degrees.mean()
    assert sizes.max() > 2 * sizes.min()
    assert abs(np.corrcoef(np.arange(graph.num_nodes), graph.labels)[0, 1]) < 0.1


def test_the_seed_decides():
    first, again, other = (generate_graph(100, seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "options", [{"num_edges": 10**6}, {"num_edges": 5}, {"homophily": 2}, {"num_classes": 1}]
)
def test_impossible_requests(options):
    with pytest.raises(InputError):
        generate_graph(100, **options)
