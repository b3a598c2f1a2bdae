"""Where tensors live."""

import torch

from graphward.errors import InputError

CPU = torch.device("cpu")


def find_device(name: str | torch.device) -> torch.device:
    """The device, if it is the CPU or a CUDA card that this machine has."""
    names = ["cpu"]
    if cards := torch.cuda.device_count():
        names += ["cuda", *(f"cuda:{card}" for card in range(cards))]
    if str(name) not in names:
        raise InputError(f"This machine has no device {str(name)!r}; it has {', '.join(names)}.")
    return torch.device(name)
