"""Training that autograd can see through, for any surrogate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from graphward.poison.greedy.trace import Trace


@dataclass(frozen=True, kw_only=True)
class Descent:
    """Full-batch gradient descent with momentum, on the training nodes' cross-entropy."""

    steps: int = 100
    rate: float = 0.1
    momentum: float = 0.9


def unrolled(
    trace: Trace,
    forward: Callable[..., Tensor],
    weights: Sequence[Tensor],
    descent: Descent = Descent(),
) -> Tensor:
    """Train `forward(*weights)` and return its logits, differentiable through every step.

    Memory grows with nodes × steps × the width of everything that is propagated.
    """
    weights = [weight.requires_grad_() for weight in weights]
    velocities = [torch.zeros_like(weight) for weight in weights]
    for _ in range(descent.steps):
        loss = cross_entropy(forward(*weights).index_select(0, trace.train), trace.targets)
        grads = torch.autograd.grad(loss, weights, create_graph=True)
        velocities = [
            g.add(v, alpha=descent.momentum) for g, v in zip(grads, velocities, strict=True)
        ]
        weights = [w.sub(v, alpha=descent.rate) for w, v in zip(weights, velocities, strict=True)]
    return forward(*weights)
