"""Rescaling of features on which a network could not train as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from graphward.graph.graph import Features, Floats, Graph

LARGEST_TYPICAL_VALUE = 10
SMALLEST_PEAK = 0.01
LARGEST_PEAK_RATIO = 1000


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises dense columns. Sparse ones are divided by their peak, to stay sparse."""

    mean: Floats
    deviation: Floats
    peak: Floats

    @classmethod
    def needed_for(cls, graphs: Sequence[Graph]) -> Scaling | None:
        """None for features of ordinary scale, such as word counts, embeddings or z-scores."""
        mean, mean_square, peak = column_moments([graph.features for graph in graphs])
        used = peak[peak > 0]
        if not len(used) or (
            mean_square.max() <= LARGEST_TYPICAL_VALUE**2
            and SMALLEST_PEAK <= used.max() <= LARGEST_PEAK_RATIO * used.min()
        ):
            return None
        deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
        constant = deviation <= 1e-7 * peak
        return cls(mean, np.where(constant, np.inf, deviation), np.where(peak > 0, peak, 1))

    def apply(self, features: Features) -> Features:
        if isinstance(features, np.ndarray):
            return ((features - self.mean) / self.deviation).astype(np.float32)
        return (features @ sp.diags_array(1 / self.peak)).astype(np.float32)


def scaled_features(graph: Graph, scaling: Scaling | None) -> Features:
    return scaling.apply(graph.features) if scaling else graph.features


def column_moments(matrices: Sequence[Features]) -> tuple[Floats, Floats, Floats]:
    """The mean, the mean square and the largest magnitude of each column, over all rows."""
    sums, squares, peaks = zip(*map(_column_sums, matrices), strict=True)
    mean, mean_square = np.sum([sums, squares], axis=1) / sum(x.shape[0] for x in matrices)
    return mean, mean_square, np.max(peaks, axis=0)


def _column_sums(x: Features) -> tuple[Floats, Floats, Floats]:
    if isinstance(x, np.ndarray):
        squares = np.einsum("ij,ij->j", x, x, dtype=np.float64)
        return x.sum(0, dtype=np.float64), squares, np.maximum(x.max(0), -x.min(0))
    wide, peak = x.astype(np.float64), np.zeros(x.shape[1])
    np.maximum.at(peak, x.indices, np.abs(wide.data))
    return wide.sum(0), wide.power(2).sum(0), peak
