"""The user's Python source: running it, hashing it, and pointing into it."""

from __future__ import annotations

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from graphward.errors import InputError

_OWN_FOLDER = Path(__file__).resolve().parents[2]


def load_object(reference: str) -> tuple[Any, str]:
    """The object that `FILE.py:NAME` names, and a hash of the file and the local modules in use."""
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no model file {file}.")
    source = path.read_bytes()
    module = ModuleType(f"_graphward_model_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # As for a script, its neighbours can be imported, also later from inside a function.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with users_code(f"{file} cannot be imported"):
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    if not hasattr(module, name):
        defined = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        ]
        raise InputError(f"{file} defines no {name!r}; it has {', '.join(defined) or 'nothing'}.")
    return getattr(module, name), f"{name} {local_sources_hash(path.parent)}"


def local_sources_hash(folder: Path) -> str:
    """A hash of the loaded modules that lie in or under `folder` and are no installed library."""
    files = {
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    }
    digest = hashlib.sha256()
    for path in sorted(Path(file) for file in files if isinstance(file, str)):
        if path.is_relative_to(folder) and _is_users(path) and path.is_file():
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Turn a failure of the user's code into an InputError that names the line."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if _is_users(Path(frame.filename))]
        where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        raise InputError(f"{what}: {type(error).__name__}: {error}{where}") from error


def _is_users(path: Path) -> bool:
    libraries = Path(sys.base_prefix) / "lib", _OWN_FOLDER
    return path.suffix == ".py" and not (
        "site-packages" in path.parts or any(map(path.is_relative_to, libraries))
    )
