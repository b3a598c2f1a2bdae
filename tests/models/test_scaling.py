from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from graphward import Training
from graphward.models.metrics import accuracy
from graphward.models.scaling import Scaling
from graphward.models.training import built_in_model

NORMAL = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
WILD = (NORMAL * [1e-6, 1, 1e12, 0] + [0, 50, 0, 7]).astype(np.float32)


@pytest.mark.parametrize(
    ("features", "needed"),
    [
        (NORMAL, False),
        (sp.csr_array((NORMAL > 1).astype(np.float32)), False),
        (0 * NORMAL, False),
        (NORMAL + 2000, True),
        (NORMAL / 1e4, True),
        (NORMAL * [1, 1, 1, 1e-5], True),
    ],
)
def test_only_features_of_extreme_scale_are_rescaled(small_graph, features, needed):
    graphs = [replace(small_graph, features=features)]
    assert bool(Training().scaling(graphs)) == needed
    assert Training(scale_features=False).scaling(graphs) is None


def test_dense_columns_are_standardised_over_all_training_graphs(small_graph):
    parts = WILD, WILD[::-1] * np.float32([3, 2, 1, 1])
    scaling = Scaling.needed_for([replace(small_graph, features=part) for part in parts])
    oracle = StandardScaler().fit(np.concatenate(parts).astype(float))
    np.testing.assert_allclose(scaling.apply(WILD), oracle.transform(WILD.astype(float)), atol=1e-5)


def test_sparse_columns_stay_sparse(small_graph):
    features = sp.csr_array(WILD * (NORMAL > 1) * np.float32([1, -1, 1, 0]))
    scaled = Scaling.needed_for([replace(small_graph, features=features)]).apply(features)
    expected = MaxAbsScaler().fit_transform(features.toarray().astype(float))
    np.testing.assert_allclose(scaled.toarray(), expected, rtol=1e-5)


def test_a_network_learns_from_wildly_scaled_features(small_graph):
    features = (small_graph.features.toarray() + 1) * np.logspace(-8, 12, 60)
    graph = replace(small_graph, features=features.astype(np.float32))
    predicted = built_in_model("gcn", training=Training(epochs=30)).fit([graph], 0).predict(graph)
    assert accuracy(graph.labels, predicted) > 70
