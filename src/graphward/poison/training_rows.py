"""The training rows of S² X and their kernel, kept up to date from flip to flip."""

from __future__ import annotations

import torch
from torch import Tensor

from graphward.models.sparse import Matrix, SparseMatrix

PROBES = 4


class TrainingRows:
    """A flip changes only the rows within two hops of it, so only those are made again."""

    def __init__(self, features: Matrix, train: Tensor, dtype: torch.dtype) -> None:
        self._features, self._train = features, train
        (num_nodes, num_features), count = features.shape, len(train)
        generator = torch.Generator().manual_seed(0)
        self._probes = torch.randn(num_nodes, PROBES, generator=generator).to(train.device, dtype)
        self._signatures = self._probes.new_full((count, PROBES), torch.nan)
        self._rows = self._probes.new_zeros(count, num_features)
        self._kernel = self._probes.new_zeros(count, count)

    def update(self, operator: SparseMatrix) -> tuple[Tensor, Tensor]:
        """Z and Z Zᵀ for this S. They are overwritten by the next call."""
        # A row of S² that changes gives another product with random vectors.
        signatures = (operator @ (operator @ self._probes)).index_select(0, self._train)
        (changed,) = (signatures != self._signatures).any(1).nonzero().T
        self._signatures = signatures
        if len(changed):
            selector = self._probes.new_zeros(len(self._probes), len(changed))
            selector[self._train[changed], torch.arange(len(changed))] = 1
            fresh = self._features.T @ (operator @ (operator @ selector))
            self._rows[changed] = fresh.T
            self._kernel[:, changed] = products = self._rows @ fresh
            self._kernel[changed] = products.T
        return self._rows.detach(), self._kernel.detach()
