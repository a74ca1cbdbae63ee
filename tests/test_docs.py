import re

import pytest

from docs.generate import PAGES
from tests.projects import ROOT

TEXTS = {path: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert TEXTS[ROOT / "docs" / name] == PAGES[name](), "run `python -m docs.generate`"


def test_links_lead_somewhere():
    for path, text in TEXTS.items():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
            assert (path.parent / target).exists(), f"{path.name}: {target}"


def queries_in(name):
    return re.findall(r"```sql\n(.*?)```", TEXTS[ROOT / "docs" / name], re.S)
