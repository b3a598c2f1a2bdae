"""A user's class, function or object as a maker of fresh models."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from torch import nn

from graphward.errors import InputError
from graphward.models.user.module import accepts

_WIDTH = "(channels|dim|feats|features|size)"
# What models call the number of features, and that of classes.
_SIZE_NAMES = (
    re.compile(rf"(num|n)_?(node_)?feat(s|ures)?|in(put)?_{_WIDTH}|dim_in"),
    re.compile(rf"(num|n)_?class(es)?|out(put)?_{_WIDTH}|dim_out"),
)


def as_factory(name: str, given: Any) -> Callable[[int, int], Any]:
    """A function of the numbers of features and classes that returns a fresh model."""
    if hasattr(given, "fit") and not inspect.isclass(given):
        return partial(_call_by_name, partial(deepcopy, given), {})
    if isinstance(given, nn.Module):
        raise refusal(
            name,
            "It is a built module, and an audit must train from scratch many times. Name its "
            "class, or a function (num_features, num_classes) that builds it.",
        )
    if not callable(given):
        raise refusal(
            name,
            f"It is a {type(given).__name__}, not a factory or an object with fit and predict.",
        )
    signature = inspect.signature(given)
    named = {
        parameter: size
        for size, pattern in enumerate(_SIZE_NAMES)
        for parameter in [*filter(pattern.fullmatch, signature.parameters)][:1]
    }
    # By position, Net(in_channels, hidden=16, out_channels=7) would get a wrong hidden width.
    has_hidden_width = any("hid" in parameter for parameter in list(signature.parameters)[:2])
    by_position = accepts(given, 2) and not has_hidden_width
    if accepts(given, 0, named) and (len(named) == 2 or hasattr(given, "fit") or not by_position):
        return partial(_call_by_name, given, named)
    if by_position:
        factory: Callable[[int, int], Any] = given
        return factory
    raise refusal(
        name,
        f"It takes {signature}, but is called with (num_features, num_classes). "
        "Name a function of those two that builds it.",
    )


def refusal(name: str, *problems: str) -> InputError:
    return InputError("\n  - ".join([f"Cannot audit {name}:", *problems]))


def _call_by_name(make: Callable[..., Any], named: Mapping[str, int], *sizes: int) -> Any:
    return make(**{parameter: sizes[size] for parameter, size in named.items()})
