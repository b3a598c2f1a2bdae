"""How reports write numbers and names."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

Json: TypeAlias = Mapping[str, Any]

RULES = MappingProxyType({"last": "last epoch", "best_validation": "best validation epoch"})
METRICS = MappingProxyType(
    {
        "accuracy": "accuracy",
        "balanced-accuracy": "balanced accuracy",
        "macro-f1": "macro-F1",
        "roc-auc": "ROC AUC",
    }
)


def percent(share: float) -> str:
    """0.025 is 2.5%, and 0.05 is 5%."""
    return f"{100 * share:.3g}%"


def spread(score: Json | None) -> str:
    if score is None:
        return "–"
    if len(score["values"]) == 1:
        return f"{score['mean']:.1f}"
    return f"{score['mean']:.1f} ± {score['deviation']:.1f}"


def signed(points: float) -> str:
    return f"{round(points, 1) + 0:+.1f}".replace("-", "−")


def find(items: list[Json], **wanted: str) -> Json:
    return next(item for item in items if wanted.items() <= item.items())
