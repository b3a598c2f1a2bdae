from pathlib import Path

import pytest

from graphward.errors import InputError
from graphward.files.output import OutputFolder, write_atomically


def test_own_files_are_replaced(tmp_path):
    OutputFolder(tmp_path / "out").write("flips/a.csv", "old")
    folder = OutputFolder(tmp_path / "out")
    folder.check(["flips/a.csv", "report.html"])
    assert folder.write("flips/a.csv", b"new").read_text() == "new"


@pytest.mark.parametrize("edited", [False, True])
def test_users_files_are_kept(tmp_path, edited):
    folder = OutputFolder(tmp_path)
    if edited:
        folder.write("a.csv", "result")
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="edited" if edited else "not graphward's"):
        folder.check(["a.csv"])
    with pytest.raises(InputError):
        folder.write("a.csv", "result")
    assert (tmp_path / "a.csv").read_text() == "mine"


def test_unusable_paths_are_refused_up_front(tmp_path):
    (tmp_path / "flips").touch()
    with pytest.raises(InputError, match="Cannot write"):
        OutputFolder(tmp_path / "flips").check([])
    with pytest.raises(InputError, match="not a folder"):
        OutputFolder(tmp_path).check(["flips/a.csv"])
    with pytest.raises(InputError, match="outside"):
        OutputFolder(tmp_path).check(["../a.csv"])


def test_only_unedited_stale_files_are_discarded(tmp_path):
    folder = OutputFolder(tmp_path)
    for name in ("flips/kept", "flips/stale", "flips/edited", "flips/gone", "report"):
        folder.write(name, "result")
    (tmp_path / "flips/edited").write_text("mine")
    (tmp_path / "flips/mine").write_text("result")
    (tmp_path / "flips/gone").unlink()
    folder.discard_stale("flips/", ["flips/kept"])
    assert {path.name for path in (tmp_path / "flips").iterdir()} == {"kept", "edited", "mine"}
    assert (tmp_path / "report").exists()


@pytest.mark.parametrize(("renames", "content"), [(0, "old"), (1, "old"), (2, "new")])
def test_a_write_cut_short_at_any_step_keeps_ownership(tmp_path, monkeypatch, renames, content):
    OutputFolder(tmp_path).write("a.csv", "old")
    replace, allowed = Path.replace, iter(range(renames))

    def dying(path, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        OutputFolder(tmp_path).write("a.csv", "new")
    assert (tmp_path / "a.csv").read_text() == content
    assert OutputFolder(tmp_path).write("a.csv", "next").read_text() == "next"


def test_a_damaged_manifest_owns_nothing(tmp_path):
    folder = OutputFolder(tmp_path)
    folder.write("a.csv", "result")
    (folder.private / "manifest.json").write_text("[")
    with pytest.raises(InputError, match="not graphward's"):
        folder.check(["a.csv"])


def test_atomic_write_leaves_only_its_file(tmp_path):
    write_atomically(tmp_path / "cells/a", b"data")
    assert [path.read_bytes() for path in (tmp_path / "cells").iterdir()] == [b"data"]
