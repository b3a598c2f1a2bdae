"""Attacks that use no gradient. They show how much damage mere noise does."""

import numpy as np

from graphward.graph.graph import Ints
from graphward.poison.problem import Problem


def random_edges(problem: Problem) -> Ints:
    """Add edges between nodes drawn uniformly."""
    return problem.admit(_absent_pairs(problem, np.random.default_rng(problem.seed)))


def dice(problem: Problem) -> Ints:
    """Remove edges within a class and add edges between classes, each with probability ½.

    DICE (Waniek et al., 2018) reads the true labels. This one has only the pseudo-labels.
    """
    rng, labels = np.random.default_rng(problem.seed), problem.pseudo_labels
    edges, absent = problem.graph.pairs, _absent_pairs(problem, rng)
    within = rng.permutation(edges[labels[edges[:, 0]] == labels[edges[:, 1]]])[: len(absent)]
    between = absent[labels[absent[:, 0]] != labels[absent[:, 1]]]
    # Two streams of arrivals at one rate merge into fair coin tosses, until one runs out.
    arrivals = [rng.exponential(size=len(pairs)).cumsum() for pairs in (within, between)]
    return problem.admit(np.concatenate([within, between])[np.concatenate(arrivals).argsort()])


def _absent_pairs(problem: Problem, rng: np.random.Generator) -> Ints:
    """Many more than the budget, since some are refused."""
    pairs = rng.integers(problem.graph.num_nodes, size=(8 * problem.budget + 256, 2))
    absent: Ints = pairs[~problem.graph.has_edges(pairs)]
    return absent
