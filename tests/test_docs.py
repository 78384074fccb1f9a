"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_FILES = {"recordings.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).is_file()
    if page.name not in NEEDS_FILES:
        monkeypatch.chdir(tmp_path)
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {"__name__": __name__})
