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


def test_nothing_tells_users_to_install_motorloop_by_its_name():
    """It is on no package index, so its name would fetch nothing, or someone else's package."""
    by_name = re.compile(r"motorloop\[|\b(install|add)\s+(-\S+\s+)*[`'\"]*motorloop\b(?![./])")
    assert by_name.search("pip install -U 'motorloop'")
    files = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"), *(ROOT / "src").rglob("*.py")]
    files += [*(ROOT / "src").rglob("*.html"), *(ROOT / "examples").glob("*.*")]
    assert [file.name for file in files if by_name.search(file.read_text(encoding="utf-8"))] == []
