"""What the attacker can work out from the graph and the training labels."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from graphward.graph.graph import Graph
from graphward.models.scaling import Scaling, scaled_features
from graphward.models.sparse import to_matrix
from graphward.poison.adjacency import Adjacency, Normalisation, Propagation
from graphward.poison.softmax import softmax
from graphward.poison.surrogate import Learner, Surrogate

MEAN_SQUARED_NORM = 18  # Of a feature row. Fixing it lets one penalty suit every graph.
RESTART = 0.2
SMOOTHING_STEPS = 10


class Knowledge:
    """The attacker's view of a graph as tensors, and its guess at the labels it cannot see."""

    def __init__(
        self, view: Graph, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        features = scaled_features(view, Scaling.needed_for([view]))
        values = features.ravel() if isinstance(features, np.ndarray) else features.data
        norm = np.einsum("i,i", values, values, dtype=np.float64) / view.num_nodes
        scale = float(np.sqrt(MEAN_SQUARED_NORM / norm)) if norm else 1.0
        self.features = to_matrix(features * scale, device, dtype)
        self.train = torch.tensor(view.train_nodes, device=device)
        labels = torch.tensor(view.labels[view.train_nodes], device=device)
        self.targets = one_hot(labels, len(view.classes)).to(dtype)
        edges = torch.tensor(view.pairs, device=device)
        self.adjacency = Adjacency.of(edges, self.targets.new_ones(len(edges)), view.num_nodes)

    def learner(self, surrogate: Surrogate) -> Learner:
        return Learner(surrogate, self.features, self.train, self.targets)

    @cached_property
    def pseudo_labels(self) -> Tensor:
        """N×C, one-hot: the training labels, and a guess made on the clean graph for the rest.

        A linear GCN's predictions are smoothed over the graph, learnt again, and smoothed again.
        """
        with torch.no_grad():
            first = self._smooth(self.learner(Surrogate()).fit(self.adjacency, 30))
            everyone = torch.arange(len(first), device=first.device)
            student = Learner(Surrogate(), self.features, everyone, first)
            return self._smooth(student.fit(self.adjacency, 15))

    def _smooth(self, logits: Tensor) -> Tensor:
        """Personalised PageRank on the predictions, rounded to one class each."""
        start = softmax(logits).index_copy_(0, self.train, self.targets)
        matrix, smooth = Propagation(self.adjacency, Normalisation()).matrix, start
        for _ in range(SMOOTHING_STEPS):
            smooth = torch.lerp(matrix @ smooth, start, RESTART)
        guess = one_hot(smooth.argmax(1), smooth.shape[1]).to(smooth.dtype)
        return guess.index_copy_(0, self.train, self.targets)
