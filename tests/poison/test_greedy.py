"""The parts of AtkSE and EpoAtk, and attacks assembled by a researcher."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from graphward import Problem, generate_graph
from graphward.graph.graph import pair_keys
from graphward.graph.splits import random_split
from graphward.graph.statistics import homophily
from graphward.poison import greedy
from graphward.poison.greedy import atkse, epoatk
from graphward.poison.greedy.metattack import confident, linear_gcn, two_hops
from graphward.poison.greedy.state import State
from graphward.poison.methods import run_attack

GRAPH = generate_graph(80, num_edges=170, num_features=30, num_classes=3)
GRAPH = replace(GRAPH, split=random_split(GRAPH, 0))
PROBLEM = Problem(graph=GRAPH, budget=6, dtype=torch.float64)
PAIRS = np.array([(0, 50), GRAPH.pairs[7], (3, 61)])
KEYS = pair_keys(PAIRS, 80)
PROJECTED = torch.randn(80, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


def fresh_state():
    return State(PROBLEM, np.arange(0), torch.Generator().manual_seed(0), None)


def frozen_loss(pairs, temperature=1):
    adjacency = torch.tensor(GRAPH.adjacency.toarray()).double() + torch.eye(80)
    for i, j in pairs:
        adjacency[i, j] = adjacency[j, i] = 1 - adjacency[i, j]
    s = adjacency / adjacency.sum(1).sqrt() / adjacency.sum(1, keepdim=True).sqrt()
    nodes = PROBLEM.knowledge.unlabelled
    logits = (s @ s @ PROJECTED)[nodes] / temperature
    return float(cross_entropy(logits, PROBLEM.knowledge.pseudo_labels[nodes]))


def test_epoatk_fitness_is_the_loss_after_each_flip_alone():
    keys, fitness = epoatk._by_fitness(
        fresh_state(), KEYS, lambda key: lambda trace: two_hops(trace, PROJECTED)
    )
    expected = {key: frozen_loss([pair]) for key, pair in zip(KEYS, PAIRS, strict=True)}
    assert fitness == pytest.approx([expected[key] for key in keys])
    assert list(fitness) == sorted(fitness, reverse=True)


def test_atkse_integrates_to_the_effect_of_the_whole_flips(monkeypatch):
    monkeypatch.setattr(atkse, "SHARES", (np.arange(40) + 0.5) / 40)
    gains = atkse._integrated_gains(fresh_state(), KEYS, PROJECTED)
    effect = 1000 * (frozen_loss(PAIRS, 1000) - frozen_loss([], 1000))
    assert gains.sum() == pytest.approx(effect, rel=1e-3)


def test_atkse_noise_is_distributed_as_feature_noise():
    weights = PROJECTED[:30]
    noise = atkse._noisy_copies(torch.zeros(2000, 3).double(), weights, fresh_state()).view(-1, 3)
    assert torch.allclose(noise.T.cov() / atkse.NOISE**2, weights.T @ weights, atol=0.7)


def test_grad_raises_the_momentum_only_for_small_features():
    small = replace(PROBLEM, graph=replace(GRAPH, features=GRAPH.features * 0.08))
    usual, raised = (confident(p, greedy.LinearGCN()).descent.momentum for p in (PROBLEM, small))
    assert usual <= 0.9 < raised


def test_large_features_get_a_learning_rate_that_converges():
    large = replace(PROBLEM, graph=replace(GRAPH, features=GRAPH.features.toarray() + 8))
    assert linear_gcn(PROBLEM, 16) == greedy.LinearGCN()
    assert linear_gcn(large, 16).descent.rate < 0.01
    assert len(run_attack(greedy.Metattack(), large).flips) == large.budget


def test_restricted_loss_holds_homophily_near_its_epsilon():
    problem = replace(PROBLEM, budget=25)

    def drop(epsilon):
        poisoned = run_attack(greedy.Metattack(epsilon=epsilon), problem).flips.apply(GRAPH)
        return 1 - homophily(poisoned.pairs, problem.pseudo_labels) / problem.clean_homophily

    assert drop(0.02) < 0.03 < 0.06 < drop(None)


def test_with_epsilon_used_up_float32_still_follows_the_attack_gradient():
    def flips(dtype):
        problem = replace(PROBLEM, dtype=dtype, budget=8)
        frozen = greedy.Steepest(
            lambda trace: two_hops(trace, PROJECTED.to(dtype)), greedy.lost_probability
        )
        return greedy.greedy_search(problem, frozen, epsilon=0)

    assert np.array_equal(flips(torch.float32), flips(torch.float64))


def test_a_surrogate_written_plainly_equals_the_dual_one():
    def linear_gcn(trace):
        def forward(first, second):
            return trace.propagate(trace.propagate(trace.features @ first) @ second)

        return greedy.unrolled(trace, forward, [trace.draw(30, 16), trace.draw(16, 3)])

    flips = greedy.greedy_search(PROBLEM, greedy.Steepest(linear_gcn, greedy.cross_entropy))
    assert np.array_equal(flips, greedy.Metattack()(PROBLEM))
