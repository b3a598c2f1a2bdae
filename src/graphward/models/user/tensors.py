"""A graph in the forms that PyTorch Geometric models take."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphward.errors import InputError
from graphward.graph.graph import Features, Graph

MOST_DENSE_VALUES = 2**31


def dense_features(features: Features, device: torch.device) -> Tensor:
    if isinstance(features, np.ndarray):
        return torch.tensor(features, device=device)
    rows, columns = features.shape
    if rows * columns > MOST_DENSE_VALUES:
        raise InputError(
            f"Your model takes dense features, and {rows:,} × {columns:,} of them need "
            f"{4e-9 * rows * columns:.0f} GB. Use fewer features, or a built-in model."
        )
    return torch.from_numpy(features.toarray()).to(device)


def edge_index(graph: Graph, device: torch.device) -> Tensor:
    """Both directions of every edge, sorted by source."""
    return torch.tensor(np.stack(graph.adjacency.nonzero()), dtype=torch.long, device=device)


def pyg_data(**tensors: Tensor) -> Any:
    from torch_geometric.data import Data  # Optional: only the user's model needs it.

    return Data(**tensors)
