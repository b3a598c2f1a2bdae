"""FILE.py:NAME, and the fingerprint that keeps stored results from going stale."""

import sys

import pytest

from graphward import InputError

ESTIMATOR = """
{top}
class Model:
    def fit(self):
        {inside}
        self.answer = ANSWER
    def predict(self, x):
        return [self.answer] * len(x)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def run(resolve, small_graph):
    """Gives the fingerprint of a folder's estimator, and the class that it answers."""

    def run(folder):
        model, _ = resolve(f"{folder}/model.py:Model")
        return model.fingerprint, model.fit([small_graph], 0).predict(small_graph)[0].argmax()

    return run


@pytest.mark.parametrize(
    ("top", "inside", "edited"),
    [
        ("from settings import ANSWER", "", "settings.py"),
        ("", "from settings import ANSWER", "settings.py"),
        ("from relay import ANSWER", "", "settings.py"),
        ("from parts.deep import ANSWER", "", "parts/deep.py"),
    ],
    ids=["neighbour", "inside a function", "neighbour's neighbour", "package"],
)
def test_an_edited_neighbour_is_run_and_changes_the_fingerprint(run, tmp_path, top, inside, edited):
    model = ESTIMATOR.format(top=top, inside=inside)
    write(tmp_path, {"model.py": model, "relay.py": "from settings import *", edited: "ANSWER = 1"})
    before = run(tmp_path)
    write(tmp_path, {"unrelated.py": "pass"})
    assert run(tmp_path) == before
    write(tmp_path, {edited: "ANSWER = 1 + 1"})
    after = run(tmp_path)
    assert (before[1], after[1]) == (1, 2)
    assert before[0] != after[0]


def test_an_edited_file_is_run_and_changes_the_fingerprint(run, tmp_path):
    results = []
    for answer in range(3):
        write(tmp_path, {"model.py": ESTIMATOR.format(top=f"ANSWER = {answer}", inside="")})
        results.append(run(tmp_path))
    assert list(dict(results).values()) == [0, 1, 2]


def test_code_outside_the_folder_is_in_the_fingerprint(run, tmp_path):
    top = f"import sys; sys.path.append({str(tmp_path)!r})\nfrom far_away import ANSWER"
    write(tmp_path, {"a/model.py": ESTIMATOR.format(top=top, inside=""), "far_away.py": "ANSWER=1"})
    before = run(tmp_path / "a")
    write(tmp_path, {"far_away.py": "ANSWER = 2"})
    assert run(tmp_path / "a")[0] != before[0]


def test_each_folder_gets_its_own_neighbours(run, tmp_path):
    model = ESTIMATOR.format(top="from settings import ANSWER", inside="")
    for answer in "12":
        write(tmp_path / answer, {"model.py": model, "settings.py": f"ANSWER = {answer}"})
    assert [run(tmp_path / answer)[1] for answer in "121"] == [1, 2, 1]


def test_a_setting_from_the_environment_changes_the_fingerprint(run, tmp_path, monkeypatch):
    init = "    def __init__(self):\n        self.rate = os.environ['RATE']\n"
    write(tmp_path, {"model.py": ESTIMATOR.format(top="import os; ANSWER = 0", inside="") + init})
    monkeypatch.setenv("RATE", "0.1")
    before = run(tmp_path)
    monkeypatch.setenv("RATE", "0.2")
    assert run(tmp_path) != before


def test_a_script_gets_no_options_and_its_main_block_does_not_run(run, tmp_path, monkeypatch):
    top = (
        "import argparse\nargparse.ArgumentParser().parse_args()\nANSWER = 1\n"
        "if __name__ == '__main__':\n    ANSWER = 2"
    )
    write(tmp_path, {"model.py": ESTIMATOR.format(top=top, inside="")})
    monkeypatch.setattr(sys, "argv", ["graphward", "audit"])
    assert run(tmp_path)[1] == 1
    assert sys.argv == ["graphward", "audit"]


LAYER = """
from torch_geometric.nn import Linear, MessagePassing

class Model(MessagePassing):
    def __init__(self, features, classes):
        super().__init__()
        self.linear = Linear(features, classes)
    def forward(self, x, edge_index):
        return self.propagate(edge_index, {name}=self.linear(x))
    def message(self, {name}_j):
        return {message}
"""


def test_an_edited_message_passing_layer_is_run_anew(resolve, tmp_path):
    def fingerprint(name, message):
        write(tmp_path, {"model.py": LAYER.format(name=name, message=message)})
        return resolve(f"{tmp_path}/model.py:Model")[0].fingerprint

    assert fingerprint("x", "x_j") == fingerprint("x", "x_j") != fingerprint("h", "h_j")
    with pytest.raises(InputError, match=r"ZeroDivisionError.*model\.py, line 11"):
        fingerprint("x", "1 / 0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no model file"),
        ("class Other: pass", "defines no 'Model'; it has Other"),
        ("x = 1\ndef broken(:", "SyntaxError.*line 2"),
        ("\n\nimport not_installed", r"not_installed.*model\.py, line 3"),
        ("raise SystemExit(1)", "cannot be imported"),
        ("def Model():\n    return 1 / 0", r"Building the model failed.*model\.py, line 2"),
    ],
)
def test_failures_point_into_the_file(run, tmp_path, text, message):
    write(tmp_path, {"model.py": text} if text else {})
    with pytest.raises(InputError, match=message):
        run(tmp_path)
