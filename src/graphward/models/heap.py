"""Keeps freed working memory at hand."""

import torch

LARGEST_LEARNT_BLOCK = 31 * 2**20


def widen_heap() -> None:
    """Stop glibc from returning each temporary of a few MB to the system, to fault it in again.

    It raises its thresholds to the largest block that was ever freed, so this frees a large one,
    untouched. Where page faults are dear, as in virtual machines, that halves the time of a step.
    """
    torch.empty(LARGEST_LEARNT_BLOCK, dtype=torch.uint8)
