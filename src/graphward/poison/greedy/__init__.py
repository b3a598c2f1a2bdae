"""The published attacks, which retrain a surrogate and flip one pair at a time, and their parts."""

from graphward.poison.greedy.atkse import AtkSE
from graphward.poison.greedy.epoatk import EpoAtk
from graphward.poison.greedy.metattack import GraD, LinearGCN, Metattack
from graphward.poison.greedy.objectives import cross_entropy, lost_probability
from graphward.poison.greedy.search import Steepest, greedy_search
from graphward.poison.greedy.smmp import SMMP
from graphward.poison.greedy.trace import Trace
from graphward.poison.greedy.unrolled import Descent, unrolled

__all__ = [
    "SMMP",
    "AtkSE",
    "Descent",
    "EpoAtk",
    "GraD",
    "LinearGCN",
    "Metattack",
    "Steepest",
    "Trace",
    "cross_entropy",
    "greedy_search",
    "lost_probability",
    "unrolled",
]
