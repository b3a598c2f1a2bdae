"""From whatever the user calls a model to one that meets the protocol."""

from __future__ import annotations

import inspect
import uuid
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
from graphward.models.user.factory import as_factory, refusal
from graphward.models.user.module import UserFactory
from graphward.models.user.module_checks import check_module
from graphward.models.user.source import is_users, load_object, sources_hash, users_code

_BUILT_ESTIMATOR = (
    "Every run starts from a copy of the given module. If that is already trained, and its fit "
    "does not reset it, the drops are too small. Name its class or a factory instead."
)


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

    make = as_factory(name, given)
    with seeded(0, device), users_code("Building the model failed"):
        sample = make(graph.num_features, len(graph.classes))
    if hasattr(sample, "fit") and (hasattr(sample, "predict") or not isinstance(sample, nn.Module)):
        if problems := signature_problems(sample):
            raise refusal(name, *problems)
        # Nothing shows whether a live object has changed, so its results are never reused.
        fingerprint = f"{source or uuid.uuid4().hex} {_plain_settings(sample)} {device.type}"
        estimator = EstimatorModel(name=name, make=make, fingerprint=fingerprint, device=device)
        return estimator, [_BUILT_ESTIMATOR] if isinstance(given, nn.Module) else []
    if not isinstance(sample, nn.Module):
        raise refusal(name, f"It gives a {type(sample).__name__}, not a torch.nn.Module.")

    factory = UserFactory(make)
    found = check_module(factory, graph, scaled_features(graph, training.scaling([graph])), device)
    if found.problems:
        raise refusal(name, *found.problems)
    source = f"{source or _source_of(sample)} {found.behaviour}"
    model = NetworkModel(
        name=name, factory=factory, source=source, training=training, device=device
    )
    return model, found.warnings


def _plain_settings(estimator: Any) -> list[tuple[str, object]]:
    """They may come from a file or the environment, which the source does not show."""
    attributes = getattr(estimator, "__dict__", {})
    return [item for item in attributes.items() if isinstance(item[1], int | float | str)]


def _source_of(module: nn.Module) -> str:
    """A hash of the code of its layers. A notebook's has no file, and is not reused."""
    homes = {inspect.getmodule(type(layer)) for layer in module.modules()}
    files = [Path(getattr(home, "__file__", None) or "") for home in homes]
    if not all(path.is_file() for path in files):
        return uuid.uuid4().hex
    return sources_hash(filter(is_users, files))
