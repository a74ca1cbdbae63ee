"""A large knowledge base's index of 3-grams is saved with its models."""

from kgel import Linker
from kgel.stages.knowledge import aliases
from modelling.knowledge import nearest_names
from tests.projects import Project

MISSPELT = [
    {"text": name, "mentions": [{"start": 0, "end": 8}]} for name in ("Scotlend", "Jordanie")
]


def test_a_model_with_a_saved_index_links_alike_and_builds_none(tmp_path, monkeypatch):
    small = Project.sample(tmp_path / "small", ("prior",))
    small.build()
    expected = Linker.load(small.root).link(MISSPELT)
    assert expected[0]["mentions"][0]["entity"] == "Scotland"

    monkeypatch.setattr(aliases, "MIN_ALIASES_TO_SAVE_INDEX", 0)
    large = Project.sample(tmp_path / "large", ("prior",))
    large.build()
    monkeypatch.delattr(nearest_names, "_index_tables")
    assert Linker.load(large.root).link(MISSPELT) == expected
