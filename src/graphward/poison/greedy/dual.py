"""Unrolled training of a linear surrogate in the dual, with a hand-written adjoint.

Training sees the features only through their n training rows Z, so the first weight matrix stays
W₀ + Zᵀα, and each step needs only the n×n kernel K = Z Zᵀ. This is the same gradient as that of
`unrolled`, not an approximation.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from graphward.poison.greedy.unrolled import Descent

LANES = 32  # The steps run fastest on whole vectors, so the training nodes are padded.


def compile_steps(dtype: torch.dtype) -> None:
    """Have the steps compiled now: some seconds on first use, then from a cache on disk."""
    with torch.enable_grad():
        unit = torch.eye(2, dtype=dtype)
        train_linear(
            unit.clone().requires_grad_(), unit, unit, unit, unit, Descent(steps=2)
        ).sum().backward()


def train_linear(
    rows: Tensor,
    kernel: Tensor,
    targets: Tensor,
    first: Tensor,
    second: Tensor | None,
    descent: Descent,
) -> Tensor:
    """The product of the weights after training logits = `rows` `first` `second`.

    Differentiable in `rows` and their `kernel`. Without `second`, the model has one weight matrix.
    """
    head = torch.eye(first.shape[1]).to(first) if second is None else second
    weights: Tensor = _DualTraining.apply(  # type: ignore[no-untyped-call]
        rows, kernel, targets, first, head, second is not None, descent
    )
    return weights


class _DualTraining(torch.autograd.Function):
    """Everything around the steps. Arrays have the training nodes along their last axis."""

    @staticmethod
    def forward(
        ctx: Any,
        rows: Tensor,
        kernel: Tensor,
        targets: Tensor,
        first: Tensor,
        head: Tensor,
        trains_head: bool,
        descent: Descent,
    ) -> Tensor:
        from graphward.poison.greedy.dual_steps import descend  # Other attacks need no Numba.

        count, steps = len(rows), descent.steps
        kernel, labels = pad(kernel, (0, -count % LANES) * 2).cpu(), _padded(targets.T)
        rate = descent.rate / count
        rates = kernel.new_tensor([rate, rate * trains_head, descent.momentum])
        hidden = kernel.new_empty(steps + 1, len(head), len(kernel))
        heads = kernel.new_empty(steps + 1, *head.shape)
        probabilities, pushes = kernel.new_empty(2, steps, *labels.shape)
        hidden[0], heads[0] = _padded((rows @ first).T), head
        path = rates, hidden, heads, probabilities, pushes
        descend(*(part.numpy() for part in (kernel, labels, *path)))

        # How far the gradient of each step has moved the weights by the end.
        reach = -rate * (rates[2] ** torch.arange(steps)).cumsum(0).flip(0)[:, None, None]
        errors = probabilities - labels
        alpha = (heads[:-1] * reach).transpose(0, 1).flatten(1) @ errors.flatten(0, 1)
        alpha, head = alpha[:, :count].to(rows), heads[-1].to(rows)
        ctx.saved = rows, first, head, alpha, reach, kernel, errors, path
        weights: Tensor = first @ head + (head.T @ alpha @ rows).T
        return weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        from graphward.poison.greedy.dual_steps import ascend

        rows, first, head, alpha, reach, kernel, errors, path = ctx.saved
        count, heads, at_rows = len(rows), path[2], grad.T @ rows.T
        d_alpha = _padded(head @ at_rows)
        d_errors = ((heads[:-1] * reach).mT @ d_alpha).contiguous()
        d_last_head = (first.T @ grad + alpha @ at_rows.T).cpu()
        d_heads = torch.cat([(errors @ d_alpha.T).mT * reach, d_last_head[None]]).contiguous()
        d_pushes = torch.zeros_like(errors)
        arrays = kernel, errors, *path, d_errors, d_heads, d_pushes
        d_hidden = torch.from_numpy(ascend(*(part.numpy() for part in arrays)))

        d_kernel = (errors.flatten(0, 1).T @ d_pushes.flatten(0, 1))[:count, :count].to(rows)
        by_node = torch.cat([d_hidden[:, :count].to(rows), head.T @ alpha])
        return (torch.cat([first, grad], 1) @ by_node).T, d_kernel, None, None, None, None, None


def _padded(by_node: Tensor) -> Tensor:
    return pad(by_node, (0, -by_node.shape[1] % LANES)).cpu().contiguous()
