"""The unrolled meta-gradients against plain dense autograd, in float64."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from graphward import Problem, from_arrays
from graphward.poison.greedy import objectives
from graphward.poison.greedy.metattack import GraD, Metattack, confident, linear_gcn
from graphward.poison.greedy.search import clean_trace
from graphward.poison.greedy.smmp import SMMP
from graphward.poison.greedy.state import State

NODES = 36


def make_problem(sparse, budget=4, **options):
    rng = np.random.default_rng(3)
    labels = np.arange(NODES) % 3
    edges = [
        (i, j)
        for i, j in combinations(range(NODES - 1), 2)
        if rng.random() < (0.25 if labels[i] == labels[j] else 0.04)
    ]
    features = rng.random((NODES, 12)) + np.eye(12)[labels]
    if sparse:
        features = np.hstack([features * (rng.random((NODES, 12)) < 0.5), np.zeros((NODES, 24))])
    graph = from_arrays(edges, features, labels, split={"train": np.arange(9)})
    return Problem(graph=graph, budget=budget, dtype=torch.float64, **options)


def normalised(adjacency):
    looped = adjacency + torch.eye(NODES)
    scale = looped.sum(1) ** -0.5
    return scale[:, None] * looped * scale


def trained(problem, forward, weights, descent):
    train = torch.tensor(problem.graph.train_nodes)
    labels = torch.tensor(problem.graph.labels)[train]
    weights = [w.requires_grad_() for w in weights]
    velocities = [0] * len(weights)
    for _ in range(descent.steps):
        loss = cross_entropy(forward(weights)[train], labels)
        grads = torch.autograd.grad(loss, weights, create_graph=True)
        velocities = [descent.momentum * v + g for v, g in zip(velocities, grads, strict=True)]
        weights = [w - descent.rate * v for w, v in zip(weights, velocities, strict=True)]
    return forward(weights)


def dense_gcn(problem, surrogate, adjacency, trace):
    s, x = normalised(adjacency), problem.knowledge.dense_features
    weights = [trace.draw(x.shape[1], 16), trace.draw(16, 3)]
    return trained(problem, lambda w: s @ (s @ x @ w[0]) @ w[1], weights, surrogate.descent)


def dense_smmp(problem, surrogate, adjacency, trace):
    s, settings = normalised(adjacency), surrogate.settings

    def forward(weights):
        hidden = problem.knowledge.dense_features
        for layer, weight in enumerate(weights):
            hidden = hidden.relu() if layer else hidden
            blocks = [hidden] if settings.raw_features else []
            for hop in range(1, settings.hops + 1):
                level = torch.linalg.matrix_power(s, hop) @ hidden
                floor = 1e-5 if layer else float(surrogate.floors[hop])
                norm = torch.nn.functional.batch_norm(level, None, None, training=True, eps=floor)
                blocks += [level, norm] if settings.batch_norm else [level]
            hidden = surrogate.gains[min(layer, 1)] * torch.cat(blocks, 1) @ weight
        return hidden

    return trained(problem, forward, surrogate.initial_weights(trace), surrogate.descent)


def dense_loss(problem, logits, objective):
    unlabelled = torch.tensor(problem.graph.labels < 0)
    logits, labels = logits[unlabelled], torch.tensor(problem.pseudo_labels)[unlabelled]
    if objective is objectives.cross_entropy:
        return cross_entropy(logits, labels)
    return -logits.softmax(1)[torch.arange(len(labels)), labels].mean()


def pair_gradient(loss_of, adjacency):
    adjacency = adjacency.clone().requires_grad_()
    (grad,) = torch.autograd.grad(loss_of(adjacency), adjacency)
    return grad + grad.T


def dense_attack(problem, loss_of):
    clean = torch.tensor(problem.graph.adjacency.toarray(), dtype=torch.float64)
    adjacency, flips = clean.clone(), []
    for _ in range(problem.budget):
        gains = pair_gradient(loss_of, adjacency) * (1 - 2 * adjacency)
        lonely = adjacency.sum(1) == 1
        isolating = (adjacency == 1) & (lonely[:, None] | lonely)
        gains[isolating | (adjacency != clean) | torch.eye(NODES, dtype=torch.bool)] = -torch.inf
        i, j = sorted(divmod(int(gains.argmax()), NODES))
        adjacency[i, j] = adjacency[j, i] = 1 - adjacency[i, j]
        flips.append([i, j])
    return flips


def parts(attack, problem):
    """The product's surrogate, its dense twin, and the objective."""
    if isinstance(attack, SMMP):
        return attack.surrogate(problem), dense_smmp, objectives.lost_probability
    if isinstance(attack, GraD):
        return confident(problem, linear_gcn(problem, 16)), dense_gcn, objectives.lost_probability
    return linear_gcn(problem, 16), dense_gcn, objectives.cross_entropy


def oracle(attack, problem):
    surrogate, dense, objective = parts(attack, problem)
    logits = partial(dense, problem, surrogate, trace=clean_trace(problem))
    return lambda adjacency: dense_loss(problem, logits(adjacency), objective)


ATTACKS = {
    "metattack": Metattack(),
    "grad": GraD(),
    "smmp": SMMP(steps=30),
    "smmp, 3 hops": SMMP(hops=3, steps=10),
    "smmp, no norm": SMMP(batch_norm=False, steps=10),
    "smmp, no raw features": SMMP(raw_features=False, steps=10),
    "smmp, depth 2": SMMP(depth=2, steps=10, rate=1),
    "smmp, depth 3": SMMP(depth=3, hops=1, width=5, steps=5, rate=1),
}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ATTACKS)
def test_meta_gradient_equals_dense_autograd(name, sparse):
    problem = make_problem(sparse)
    surrogate, _, objective = parts(ATTACKS[name], problem)
    trace = clean_trace(problem)
    state = State(problem, np.arange(0), trace.generator, None)
    pairs = torch.triu_indices(NODES, NODES, 1)
    scores = trace.pair_scores(state.loss(objective, surrogate(trace))).score(pairs.T)

    adjacency = torch.tensor(problem.graph.adjacency.toarray(), dtype=torch.float64)
    expected = pair_gradient(oracle(ATTACKS[name], problem), adjacency)[pairs[0], pairs[1]]
    assert expected.abs().max() > 1e-4
    assert (scores - expected).abs().max() < 1e-8 * expected.abs().max()


@pytest.mark.parametrize("name", ["metattack", "grad", "smmp", "smmp, depth 2"])
def test_flips_equal_those_of_dense_autograd(name):
    problem = make_problem(sparse=True)
    expected = dense_attack(problem, oracle(ATTACKS[name], problem))
    assert ATTACKS[name](problem).tolist() == expected


def test_restricted_loss_picks_the_flips_of_equation_17():
    problem, epsilon = make_problem(sparse=True, budget=8), 0.06
    attack_loss = oracle(GraD(), problem)
    labels = torch.tensor(problem.pseudo_labels)

    def restricted(adjacency):
        drop = (
            problem.clean_homophily - adjacency[labels[:, None] == labels].sum() / adjacency.sum()
        )
        used = (drop.detach() / (epsilon * problem.clean_homophily)).clamp(0, 1 - 1e-6)
        return (1 - used) ** 2 * attack_loss(adjacency) - used**2 * drop**2

    flips = GraD(epsilon=epsilon)(problem).tolist()
    assert flips == dense_attack(problem, restricted)
    assert flips != GraD()(problem).tolist()
