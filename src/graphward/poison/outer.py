"""An N×N matrix held as the product of two thin factors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce

import torch
from torch import Tensor

from graphward.models.sparse import Matrix, Pattern, compressed

WIDEST_TERM = 1024


@dataclass(frozen=True, eq=False)
class Outer:
    """diag(row_scale) left rightᵀ diag(column_scale), for N×R factors. `left` may be sparse.

    The scales are N×1, and are kept apart because the factors can be large.
    """

    left: Matrix
    right: Tensor
    row_scale: Tensor
    column_scale: Tensor
    _known: dict[tuple[Pattern, bool], Tensor] = field(default_factory=dict, init=False)

    def entries(self, pattern: Pattern, *, transposed: bool = False) -> Tensor:
        """The entries that lie in `pattern`, of this matrix or of its transpose. They are kept."""
        if (pattern, transposed) not in self._known:
            self._known[pattern, transposed] = self._entries(pattern, transposed)
        return self._known[pattern, transposed]

    def _entries(self, pattern: Pattern, transposed: bool) -> Tensor:
        left, right = self.left, self.right
        rows, columns = pattern.rows, pattern.columns
        rows, columns = (columns, rows) if transposed else (rows, columns)
        if isinstance(left, Tensor):
            entries = pattern.sample(right, left) if transposed else pattern.sample(left, right)
        else:
            owners, slots = left.pattern.entries_of(rows)
            places = columns.index_select(0, owners).long() * right.shape[1]
            places += left.pattern.columns.index_select(0, slots)
            products = left.values.index_select(0, slots) * right.take(places)
            entries = right.new_zeros(len(rows)).index_add_(0, owners, products)
        entries *= self.row_scale.view(-1).index_select(0, rows)
        return entries.mul_(self.column_scale.view(-1).index_select(0, columns))

    def left_rows(self, nodes: Tensor) -> Tensor:
        """Dense, and scaled."""
        if isinstance(self.left, Tensor):
            rows = self.left.index_select(0, nodes)
        else:
            owners, slots = self.left.pattern.entries_of(nodes)
            rows = self.right.new_zeros(len(nodes), self.right.shape[1])
            rows[owners, self.left.pattern.columns[slots]] = self.left.values[slots]
        return rows.mul_(self.row_scale.index_select(0, nodes))

    def right_rows(self, nodes: Tensor) -> Tensor:
        return self.right.index_select(0, nodes).mul_(self.column_scale.index_select(0, nodes))

    def rows(self, nodes: Tensor) -> Tensor:
        """These rows of the matrix, as columns."""
        left = self.left_rows(nodes)
        if isinstance(self.left, Tensor):
            return (self._right @ left.T).mul_(self.column_scale)
        (used,) = left.any(0).nonzero().T
        return (self.right.index_select(1, used) @ left[:, used].T).mul_(self.column_scale)

    def columns(self, nodes: Tensor) -> Tensor:
        return (self.left @ self.right_rows(nodes).T).mul_(self.row_scale)

    def row_bounds(self) -> Tensor:
        """N×1 upper bounds on the rows, from the range of each column of the right factor."""
        right = self.right * self.column_scale
        high = right.amax(0)[:, None]
        if not isinstance(self.left, Tensor) and (self.left.values >= 0).all():
            return self.left @ high * self.row_scale
        low = right.amin(0)[:, None]
        return (self.left @ (high + low) + self.left.abs() @ (high - low)) * self.row_scale / 2

    @cached_property
    def _right(self) -> Matrix:
        """Wide factors are often features, which are sparse."""
        return compressed(self.right, 0.25) if self.right.shape[1] > WIDEST_TERM else self.right


def outer_sum(
    factors: Iterable[tuple[Matrix, Tensor]], scales: tuple[Tensor, Tensor] | None = None
) -> list[Outer]:
    """Terms for Σ left rightᵀ. Narrow dense factors are joined, for fewer and faster products."""
    kept: list[tuple[Matrix, Tensor]] = []
    groups: list[list[tuple[Tensor, Tensor]]] = []
    width = WIDEST_TERM
    for left, right in factors:
        if not isinstance(left, Tensor) or 2 * right.shape[1] > WIDEST_TERM:
            kept.append((left, right))
            continue
        if (width := width + right.shape[1]) > WIDEST_TERM:
            groups.append([])
            width = right.shape[1]
        groups[-1].append((left, right))
    for group in groups:
        lefts, rights = zip(*group, strict=True)
        kept.append((torch.cat(lefts, 1), torch.cat(rights, 1)))
    ones = torch.ones_like(kept[0][1][:, :1])
    return [Outer(left, right, *(scales or (ones, ones))) for left, right in kept]


def total(parts: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, parts)
