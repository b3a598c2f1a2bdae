import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = "README.md", "docs/audit.md", "docs/attacks.md", "docs/extending.md"
EXAMPLES = {
    f"{page} {number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    )
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_runs_and_prints_its_result(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {"__name__": "example"})
    assert capsys.readouterr().out.strip()


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
