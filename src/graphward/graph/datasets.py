"""Public data sets, downloaded once from pinned commits."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from graphward.errors import InputError

_HOST = "https://raw.githubusercontent.com"
_META_ATTACK = "danielzuegner/gnn-meta-attack/982d900d05f19f0bd061b8d4988310bd7baa5f91"
_HETEROPHILOUS = "yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318"


class Dataset(NamedTuple):
    commit: str
    sha256: str


DATASETS: Mapping[str, Dataset] = MappingProxyType(
    {
        "cora": Dataset(
            _META_ATTACK, "398a5c8f949a4f2a3c8fb248f777d2756c654de714762d6a18c04eaa19a96271"
        ),
        "cora_ml": Dataset(
            _META_ATTACK, "ffbe4e64857dc6bf38f1877e4312559a064df84b59d0f32f938717de5d5af0fd"
        ),
        "citeseer": Dataset(
            _META_ATTACK, "36e9a5bbe84eaa0c3c6b226f8b27450bb79246a5df22c375b3bacddb856efa8e"
        ),
        "polblogs": Dataset(
            _META_ATTACK, "cd0983c2b1caa3bbe2703a4e316f97bb1dccd33f98800d3d8e4bbe51cc86941b"
        ),
        "actor": Dataset(
            _HETEROPHILOUS, "c350eef06b2c2a9bf8218be2b57cac6d4003d0922eb597a039e9123f75817816"
        ),
        "chameleon_filtered": Dataset(
            _HETEROPHILOUS, "bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5"
        ),
        "minesweeper": Dataset(
            _HETEROPHILOUS, "e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3"
        ),
    }
)


def dataset_path(name: str) -> Path:
    """The file of a name in `DATASETS`: under `GRAPHWARD_DATA` if that is set, else downloaded."""
    file_name = f"{name}.npz"
    if folder := os.environ.get("GRAPHWARD_DATA"):
        path = Path(folder).expanduser() / "graphs" / file_name
        if not path.is_file():
            raise InputError(f"{path} does not exist. Put it there, or unset GRAPHWARD_DATA.")
        return path

    import pooch

    url = f"{_HOST}/{DATASETS[name].commit}/data/{file_name}"
    cache = pooch.os_cache("graphward") / "graphs"
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True  # Pooch prints unless told not to.
    try:
        return Path(pooch.retrieve(url, DATASETS[name].sha256, fname=file_name, path=cache))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"Cannot download {url} into {cache} ({cause}). To work offline, "
            f"set GRAPHWARD_DATA to a folder that holds graphs/{file_name}."
        ) from error
    finally:
        logger.disabled = was_disabled
