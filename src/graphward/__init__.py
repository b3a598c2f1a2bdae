"""Security audits for graph neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphward.api.attack import AttackResult as AttackResult
    from graphward.api.attack import attack_graph as attack_graph
    from graphward.api.audit import audit_graph as audit_graph
    from graphward.api.audit_result import AuditResult as AuditResult
    from graphward.errors import InputError as InputError
    from graphward.graph.arrays import from_arrays as from_arrays
    from graphward.graph.columns import Columns as Columns
    from graphward.graph.flips import Flips as Flips
    from graphward.graph.generate import generate_graph as generate_graph
    from graphward.graph.graph import Graph as Graph
    from graphward.graph.load import load_graph as load_graph
    from graphward.models.training import Training as Training
    from graphward.poison.problem import Problem as Problem
    from graphward.report.poisoning import render_report as render_report

# Imported on first use, so that `graphward --help` does not wait for PyTorch.
_HOMES = {
    "AttackResult": "api.attack",
    "AuditResult": "api.audit_result",
    "Columns": "graph.columns",
    "Flips": "graph.flips",
    "Graph": "graph.graph",
    "InputError": "errors",
    "Problem": "poison.problem",
    "Training": "models.training",
    "attack_graph": "api.attack",
    "audit_graph": "api.audit",
    "from_arrays": "graph.arrays",
    "generate_graph": "graph.generate",
    "load_graph": "graph.load",
    "render_report": "report.poisoning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphward' has no attribute {name!r}")
    return getattr(import_module(f"graphward.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
