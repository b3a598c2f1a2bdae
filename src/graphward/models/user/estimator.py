"""A user's object with its own `fit` and `predict`. Arguments are supplied by their names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import softmax
from torch import Tensor

from graphward.errors import InputError
from graphward.graph.graph import Floats, Graph, Ints
from graphward.models.seeding import seeded
from graphward.models.user.source import users_code
from graphward.models.user.tensors import dense_features, edge_index, pyg_data


@dataclass(frozen=True)
class _Call:
    graphs: Sequence[Graph]
    seed: int
    device: torch.device

    @property
    def graph(self) -> Graph:
        if len(self.graphs) > 1:
            raise InputError("To train on several graphs, fit needs a parameter called `graphs`.")
        return self.graphs[0]

    def mask(self, nodes: Ints) -> Tensor:
        return torch.tensor(np.isin(np.arange(self.graph.num_nodes), nodes), device=self.device)


_TENSORS: Mapping[str, Callable[[_Call], Tensor]] = {
    "x": lambda call: dense_features(call.graph.features, call.device),
    "edge_index": lambda call: edge_index(call.graph, call.device),
    "y": lambda call: torch.tensor(call.graph.labels, device=call.device),
    "train_mask": lambda call: call.mask(call.graph.train_nodes),
    "val_mask": lambda call: call.mask(call.graph.validation_nodes),
}
ARGUMENTS: Mapping[str, Callable[[_Call], Any]] = MappingProxyType(
    {
        **_TENSORS,
        "data": lambda call: pyg_data(**{name: get(call) for name, get in _TENSORS.items()}),
        "features": lambda call: dense_features(call.graph.features, torch.device("cpu")).numpy(),
        "adj": lambda call: sp.csr_matrix(call.graph.adjacency, copy=True),
        "labels": lambda call: call.graph.labels.copy(),
        "idx_train": lambda call: call.graph.train_nodes.copy(),
        "idx_val": lambda call: call.graph.validation_nodes.copy(),
        "graph": lambda call: call.graph,
        "graphs": lambda call: call.graphs,
        "seed": lambda call: call.seed,
    }
)


@dataclass(frozen=True, kw_only=True)
class EstimatorModel:
    """`make(num_features, num_classes)` returns a fresh, unfitted object."""

    name: str
    make: Callable[[int, int], Any]
    fingerprint: str
    device: torch.device

    def fit(self, graphs: Sequence[Graph], seed: int) -> FittedEstimator:
        with seeded(seed, self.device), users_code("The model's fit failed"):
            estimator = self.make(graphs[0].num_features, len(graphs[0].classes))
            returned = _invoke(estimator.fit, _Call(graphs, seed, self.device))
        fitted = returned if hasattr(returned, "predict") else estimator
        return FittedEstimator(fitted, seed, self.device)


@dataclass(frozen=True)
class FittedEstimator:
    estimator: Any
    seed: int
    device: torch.device
    early_stopped: None = None

    def predict(self, graph: Graph) -> Floats:
        with seeded(self.seed, self.device), users_code("The model's predict failed"):
            output = _invoke(self.estimator.predict, _Call([graph], self.seed, self.device))
            output = np.asarray(output.detach().cpu() if isinstance(output, Tensor) else output)
        return _probabilities(output, graph)


def signature_problems(estimator: Any) -> list[str]:
    problems = []
    for method in ("fit", "predict"):
        if not hasattr(estimator, method):
            if "graphs" not in inspect.signature(estimator.fit).parameters:
                problems.append("It has fit but no predict.")
            continue
        unknown = [
            name
            for name, parameter in inspect.signature(getattr(estimator, method)).parameters.items()
            if name not in ARGUMENTS
            and parameter.default is parameter.empty
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        if unknown:
            problems.append(
                f"Its {method} needs {', '.join(unknown)}. Give defaults, or use these names: "
                f"{', '.join(ARGUMENTS)}."
            )
    return problems


def _invoke(method: Callable[..., Any], call: _Call) -> Any:
    wanted = inspect.signature(method).parameters
    return method(**{name: ARGUMENTS[name](call) for name in wanted if name in ARGUMENTS})


def _probabilities(output: Any, graph: Graph) -> Floats:
    nodes, classes = graph.num_nodes, len(graph.classes)
    if output.shape == (nodes,) and np.isin(output, np.arange(classes)).all():
        output = output[:, None] == np.arange(classes)
    numeric = output.dtype.kind in "biuf"
    if output.shape != (nodes, classes) or not (numeric and np.isfinite(output).all()):
        raise InputError(
            f"The model's predict must return {nodes:,} class numbers from 0 to {classes - 1}, or "
            f"{nodes:,} × {classes} finite scores. It returned {output.dtype} {output.shape}."
        )
    scores: Floats = output.astype(np.float32)
    if scores.min() < 0 or not np.allclose(scores.sum(1), 1, atol=1e-3):
        scores = softmax(scores, axis=1)
    return scores
