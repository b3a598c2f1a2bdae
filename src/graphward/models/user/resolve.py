"""From whatever the user calls a model to one that meets the protocol."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from graphward.errors import InputError
from graphward.graph.graph import Graph
from graphward.models.networks import NETWORKS
from graphward.models.protocol import Model
from graphward.models.scaling import scaled_features
from graphward.models.seeding import seeded
from graphward.models.training import NetworkModel, Training, built_in_model
from graphward.models.user.estimator import EstimatorModel, signature_problems
from graphward.models.user.module import UserFactory, accepts
from graphward.models.user.module_checks import check_module
from graphward.models.user.source import load_object, local_sources_hash, users_code


def resolve_model(
    given: Any, graph: Graph, training: Training, device: torch.device
) -> tuple[Model, list[str]]:
    """The model, checked on `graph`, and warnings about it.

    `given` is a built-in name, `FILE.py:NAME`, a factory of modules, or an object with `fit`.

    Raises:
        InputError: With every problem that was found.
    """
    if isinstance(given, str) and given.lower() in NETWORKS:
        return built_in_model(given.lower(), training=training, device=device), []
    if isinstance(given, Model):
        return given, []
    source = None
    name = getattr(given, "__name__", type(given).__name__)
    name = "your model" if name in ("<lambda>", "partial") else name
    if isinstance(given, str | Path):
        file, _, name = str(given).rpartition(":")
        if not (file and name.isidentifier()):
            raise InputError(
                f"Name the model as FILE.py:NAME or one of {', '.join(NETWORKS)}, not {given}."
            )
        with seeded(0, device):
            given, source = load_object(str(given))

    make = _factory(name, given)
    with seeded(0, device), users_code("Building the model failed"):
        sample = make(graph.num_features, len(graph.classes))
    if hasattr(sample, "fit") and (hasattr(sample, "predict") or not isinstance(sample, nn.Module)):
        if problems := signature_problems(sample):
            raise _refusal(name, *problems)
        # Nothing shows whether a live object has changed, so its results are never reused.
        fingerprint = f"{source} {device.type}" if source else uuid.uuid4().hex
        return EstimatorModel(name=name, make=make, fingerprint=fingerprint, device=device), []
    if not isinstance(sample, nn.Module):
        raise _refusal(name, f"It gives a {type(sample).__name__}, not a torch.nn.Module.")

    factory = UserFactory(make)
    found = check_module(factory, graph, scaled_features(graph, training.scaling([graph])), device)
    if found.problems:
        raise _refusal(name, *found.problems)
    source = f"{source or _source_of(sample)} {found.behaviour}"
    model = NetworkModel(
        name=name, factory=factory, source=source, training=training, device=device
    )
    return model, found.warnings


def _factory(name: str, given: Any) -> Callable[[int, int], Any]:
    """A function of the numbers of features and classes that returns a fresh model."""
    if hasattr(given, "fit") and not inspect.isclass(given):
        return partial(_ignoring_sizes, partial(deepcopy, given))
    if isinstance(given, nn.Module):
        problem = (
            "It is a built module, and an audit must train from scratch many times. Name its "
            "class, or a function (num_features, num_classes) that builds it."
        )
    elif not callable(given):
        problem = (
            f"It is a {type(given).__name__}, not a factory or an object with fit and predict."
        )
    elif accepts(given, 0) and (hasattr(given, "fit") or not accepts(given, 2)):
        return partial(_ignoring_sizes, given)
    elif accepts(given, 2):
        factory: Callable[[int, int], Any] = given
        return factory
    else:
        problem = (
            f"It takes {inspect.signature(given)}, but is called with (num_features, num_classes). "
            "Name a function of those two that builds it."
        )
    raise _refusal(name, problem)


def _refusal(name: str, *problems: str) -> InputError:
    return InputError("\n  - ".join([f"Cannot audit {name}:", *problems]))


def _ignoring_sizes(make: Callable[[], Any], num_features: int, num_classes: int) -> Any:
    return make()


def _source_of(module: nn.Module) -> str:
    """A hash of the code beside the module's class. A notebook's has no file, and is not reused."""
    file = getattr(inspect.getmodule(type(module)), "__file__", None)
    return local_sources_hash(Path(file).parent) if file else uuid.uuid4().hex
