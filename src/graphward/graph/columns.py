"""Which columns or attributes of the user's data mean what."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Names of table columns, or of NetworkX attributes.

    Attributes:
        weight: The edge weights. A column with the default name may be absent.
        ignore: Node columns that are not features.
    """

    id: str = "id"
    label: str = "label"
    source: str = "source"
    target: str = "target"
    weight: str = "weight"
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names: str | tuple[str, ...] = self.ignore
        object.__setattr__(self, "ignore", (names,) if isinstance(names, str) else tuple(names))
