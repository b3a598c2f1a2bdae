"""A linear graph model, trained to its optimum and differentiated there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from graphward.models.sparse import Matrix
from graphward.poison.adjacency import Adjacency, Normalisation, Propagation
from graphward.poison.pair_scores import LowRankScores
from graphward.poison.softmax import softmax, softmax_jacobian

LARGEST_LOGIT_STEP = 3.0  # The curvature of cross-entropy says little beyond this.


@dataclass(frozen=True, kw_only=True)
class Surrogate:
    """logits = Σₖ hops[k] Sᵏ X Wₖ, minimising mean cross-entropy + penalty/2 ‖W‖².

    The defaults are a two-layer GCN without its activation.
    """

    normalisation: Normalisation = field(default_factory=Normalisation)
    hops: tuple[float, ...] = (0.0, 0.0, 1.0)
    penalty: float = 3e-3


class Learner:
    """A surrogate's weights as they follow a changing graph. Every solve is warm-started."""

    def __init__(self, surrogate: Surrogate, features: Matrix, train: Tensor, targets: Tensor):
        """`targets` has a row of class probabilities for each of the `train` nodes."""
        self._surrogate, self._features = surrogate, features
        self._train, self._targets = train, targets
        self._used_hops = [hop for hop, share in enumerate(surrogate.hops) if share]
        self._num_nodes, num_features = features.shape
        self._weights = targets.new_zeros(num_features, targets.shape[1] * len(self._used_hops))
        self._adjoint = torch.zeros_like(self._weights)

    def fit(self, adjacency: Adjacency, iterations: int) -> Tensor:
        """Train on this graph, and return the logits of all nodes."""
        self._propagation = Propagation(adjacency, self._surrogate.normalisation)

        def cross_entropy(logits: Tensor) -> tuple[Tensor, Tensor]:
            probabilities = softmax(logits)
            return probabilities - self._targets, probabilities

        self._minimise(self._weights, cross_entropy, iterations, LARGEST_LOGIT_STEP)
        self._levels = self._forward(self._weights)
        return self._levels[0]

    def pair_scores(self, logit_grad: Tensor, iterations: int) -> LowRankScores:
        """The derivative of a loss for every pair, retraining included, at the last `fit`.

        By the implicit function theorem, with G = `logit_grad` and H the training Hessian, it is
        the derivative of ⟨G, logits(W)⟩ - ⟨u, ∇ training loss(W)⟩ at fixed W and u = H⁻¹ ∂L/∂W.
        """
        probabilities = softmax(self._at_train(self._levels))

        def quadratic(logits: Tensor) -> tuple[Tensor, Tensor]:
            return softmax_jacobian(probabilities, logits), probabilities

        pull = self._weight_grad(logit_grad)
        self._minimise(self._adjoint, quadratic, iterations, pull=pull)
        adjoint_levels = self._forward(self._adjoint)
        response = softmax_jacobian(probabilities, self._at_train(adjoint_levels))
        for_weights = logit_grad - self._spread(response)
        for_adjoint = self._spread(self._targets - probabilities)
        grads = self._backward(torch.cat([for_weights, for_adjoint], 1), len(self._levels) - 2)
        inputs = zip(self._levels[1:], adjoint_levels[1:], strict=True)
        return self._propagation.pair_scores(
            torch.cat(grads, 1), torch.cat([part for level in inputs for part in level], 1)
        )

    def _minimise(
        self,
        weights: Tensor,
        loss: Callable[[Tensor], tuple[Tensor, Tensor]],
        iterations: int,
        largest_step: float = torch.inf,
        pull: Tensor | None = None,
    ) -> None:
        """Lower mean loss(training logits) + penalty/2 ‖W‖² - ⟨pull, W⟩ in place.

        Conjugate gradients (Polak-Ribière) with a Newton step along each direction. `loss` returns
        its gradient, and the probabilities whose softmax Jacobian is its Hessian.
        """
        penalty = self._surrogate.penalty
        logits = self._at_train(self._forward(weights))
        direction = previous = None
        for _ in range(iterations):
            residual, probabilities = loss(logits)
            grad = self._weight_grad(self._spread(residual)).add_(weights, alpha=penalty)
            if pull is not None:
                grad -= pull
            norm = _dot(grad, grad)
            if direction is None or previous is None:
                direction = grad
            else:
                memory = max(0.0, (norm - _dot(grad, previous)) / _dot(previous, previous))
                direction = grad.add(direction, alpha=memory)
            previous = grad
            change = self._at_train(self._forward(direction))
            curvature = _dot(change, softmax_jacobian(probabilities, change)) / len(self._train)
            curvature += penalty * _dot(direction, direction)
            if not min(norm, curvature) > 0:
                return
            step = _dot(grad, direction) / curvature
            step /= max(1.0, abs(step) * float(change.abs().max()) / largest_step)
            weights.sub_(direction, alpha=step)
            logits.sub_(change, alpha=step)

    def _forward(self, weights: Tensor) -> list[Tensor]:
        """Horner's rule. Level 0 is the logits, and level k is what S multiplies for level k-1."""
        hops = self._surrogate.hops
        parts = (self._features @ weights).tensor_split(len(self._used_hops), 1)
        levels = [parts[-1] * hops[-1]]
        for hop in reversed(range(len(hops) - 1)):
            level = self._propagation.matrix @ levels[0]
            if hops[hop]:
                level.add_(parts[self._used_hops.index(hop)], alpha=hops[hop])
            levels.insert(0, level)
        return levels

    def _backward(self, logit_grad: Tensor, depth: int) -> list[Tensor]:
        """The gradients of levels 0 to `depth`."""
        grads = [logit_grad]
        for _ in range(depth):
            grads.append(self._propagation.transposed @ grads[-1])
        return grads

    def _weight_grad(self, logit_grad: Tensor) -> Tensor:
        hops = self._surrogate.hops
        grads = self._backward(logit_grad, len(hops) - 1)
        return self._features.T @ torch.cat([grads[k] * hops[k] for k in self._used_hops], 1)

    def _at_train(self, levels: list[Tensor]) -> Tensor:
        return levels[0].index_select(0, self._train)

    def _spread(self, rows: Tensor) -> Tensor:
        """The gradient of a mean over the training nodes, with a row for every node."""
        spread = rows.new_zeros(self._num_nodes, rows.shape[1])
        return spread.index_copy_(0, self._train, rows / len(self._train))


def _dot(first: Tensor, second: Tensor) -> float:
    return float(first.view(-1) @ second.view(-1))
