import pytest

from graphward.errors import InputError
from graphward.graph.arrays import from_arrays
from graphward.graph.flips import Flips
from graphward.graph.flips_file import flips_csv, read_flips

GRAPH = from_arrays([[1, 0]], None, [0, 1, 0, 1], ids=["007", "7", "=a,b", "NA"])
HEADER = "source,target,action\n"


def read(folder, text):
    (folder / "f.csv").write_text(text)
    flips = read_flips(folder / "f.csv", GRAPH)
    return flips.pairs.tolist(), flips.added.tolist()


def test_round_trip_keeps_order_and_ids(tmp_path):
    text = flips_csv(Flips.of(GRAPH, [[3, 2], [0, 1]]), GRAPH)
    assert text == HEADER + '"\'=a,b",NA,add\n007,7,remove\n'
    assert read(tmp_path, text) == ([[2, 3], [0, 1]], [True, False])


def test_lenient_forms(tmp_path):
    assert read(tmp_path, HEADER + "7,007,Remove\n007,7,remove\n") == ([[0, 1]], [False])
    assert read(tmp_path, "Target;Source\n7;NA\n7;007\n") == ([[1, 3], [0, 1]], [True, False])
    assert read(tmp_path, HEADER) == ([], [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,8,add", "target '8' is not a node"),
        ("7,7,add", "joined to itself"),
        ("7,NA,add", "already flipped at .*line 2"),
        ("NA,7,remove", "not joined"),
        ("007,7,add", "already joined"),
        ("007,7,drop", "neither 'add' nor 'remove'"),
    ],
)
def test_bad_flips_name_their_line(tmp_path, row, message):
    with pytest.raises(InputError, match=rf"f\.csv, line 3: .*{message}"):
        read(tmp_path, f"{HEADER}7,NA,add\n{row}\n")
