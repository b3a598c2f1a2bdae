"""Projection onto the unit cube cut by a few linear limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Limit:
    """slack + ⟨changes, weights⟩ ≥ 0."""

    changes: Tensor
    slack: float


def project(
    values: Tensor, limits: Sequence[Limit], prices: Sequence[float]
) -> tuple[Tensor, list[float]]:
    """Shift `values` so that, clamped to [0, 1], they are the nearest weights within the limits.

    Coordinate ascent on the Lagrange multipliers, from the `prices` of the last call. The last
    limit holds exactly; the others do once the prices have settled. Returns the shifted values,
    unclamped so that they still rank the candidates, and the new prices.
    """
    prices = list(prices)
    for limit, price in zip(limits, prices, strict=True):
        values = values.add(limit.changes, alpha=price)
    for _ in range(ROUNDS if len(limits) > 1 else 1):
        for number, limit in enumerate(limits):
            values = values.sub(limit.changes, alpha=prices[number])
            prices[number] = _lowest_price(values, limit)
            values = values.add(limit.changes, alpha=prices[number])
    return values, prices


def _lowest_price(values: Tensor, limit: Limit) -> float:
    """The least t ≥ 0 at which clamp(values + t changes) keeps the limit.

    The slack is piecewise linear in t, with a kink wherever a weight reaches 0 or 1.
    """
    deficit = -limit.slack - float(limit.changes @ values.clamp(0, 1))
    moving = limit.changes != 0
    if deficit <= 0 or not moving.any():
        return 0.0
    values, changes = values[moving].double(), limit.changes[moving].double()
    kinks, order = torch.cat([-values / changes, (1 - values) / changes]).clamp_(min=0).sort()
    bend = changes * changes.abs()
    slopes = torch.cat([bend, -bend])[order].cumsum(0)[:-1]
    regained = (slopes * kinks.diff()).cumsum(0)
    piece = int((regained < deficit).sum())
    if piece == len(regained):
        return float(kinks[-1])
    return float(kinks[piece + 1] - (regained[piece] - deficit) / slopes[piece])
