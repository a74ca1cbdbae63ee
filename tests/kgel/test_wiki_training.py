"""What a wiki's links make of its entities, and what a linker that trains on them may see."""

import pytest

from kgel import Linker
from tests.dumps import small_wiki, xml_dump
from tests.projects import Project, kgel, refusal

SETTINGS = """
name = "wiki"
[wiki]
dumps = "wiki.xml"
[models.best]
epochs = 3
"""
TOWNS = 60


def wiki_with_missing_pages():
    """Return `small_wiki`, whose pages also link to titles that the dump lacks."""
    pages = small_wiki(TOWNS)
    for n in range(TOWNS):
        clock = "[[GMT]]" if n % 3 == 0 else "[[Greenwich Mean Time|GMT]]"
        pages[f"Clock{n}"] = f"Its hands show noon by {clock}, whatever the season."
        strait = "Bering strait" if n % 6 == 0 else "Bering Strait"
        pages[f"Town{n}"] += f" [[Hermit{n} Crab|Recluse{n}]] lives there."
        pages[f"Town{n}"] += f" It voted for [[Ada Lovelace]], beyond the [[{strait}]]."
        pages[f"Town{n}"] += " Its team plays [[Hull City|Hull]]."
        pages[f"Town{n} (river)"] += " It ends at [[Hull]]." * (n % 3 == 0)
    return pages


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wiki")
    (folder / "wiki.xml").write_bytes(xml_dump(wiki_with_missing_pages()))
    (folder / "kgel.toml").write_text(SETTINGS)
    project = Project(folder / "kgel.toml")
    project.build(target="graph")
    return project


def candidates_of(project, name, dataset):
    return project.column(
        "SELECT DISTINCT entity FROM candidates JOIN mentions USING (dataset, mention_id) "
        f"WHERE mention = '{name}' AND dataset = '{dataset}'"
    )


def test_a_name_that_one_page_alone_uses_is_unknown_while_that_page_is_trained_on(project):
    own = "FROM mentions WHERE dataset = 'wiki-train' AND mention LIKE 'Recluse%'"
    name, entity = project.sql(f"SELECT mention, gold {own}")[0]
    assert project.column(f"SELECT entity FROM aliases WHERE alias = '{name}'") == [entity]
    for dataset in ("wiki-train", "wiki-varied"):
        assert entity not in candidates_of(project, name, dataset)
    assert "Ada_Lovelace" in candidates_of(project, "Ada Lovelace", "wiki-train")


def test_a_training_page_gives_no_edge(project):
    roles = "SELECT DISTINCT role FROM triples JOIN entities ON node = head JOIN page_roles"
    assert project.column(f"{roles} ON title = entity") == ["other"]


def test_a_short_name_that_no_link_has_finds_its_entity(project):
    assert not project.column("SELECT entity FROM aliases WHERE alias IN ('Ada', 'Lovelace')")
    found = [candidates_of(project, name, "wiki-varied") for name in ("Ada", "Lovelace")]
    assert set().union(*found) == {"Ada_Lovelace"}


def test_spellings_and_likely_redirects_merge_but_a_town_stays_apart_from_its_team(project):
    assert project.sql("SELECT title, entity FROM mappings WHERE status = 'spelling variant'") == [
        ("Bering_strait", "Bering_Strait")
    ]
    inferred = project.sql("SELECT title, entity FROM inferred_redirects")
    assert inferred == [("GMT", "Greenwich_Mean_Time")]
    labels = set(project.column("SELECT gold FROM mentions"))
    assert {"Hull", "Hull_City"} <= labels
    assert not {"GMT", "Bering_strait"} & labels


@pytest.mark.slow
def test_a_project_starts_from_an_exported_model_and_learns_its_own_names(project, write):
    project.build()
    labels = write(
        "mine/labels.jsonl",
        '{"text": "We saw Oldtown.", "mentions": [{"start": 7, "end": 14, "entity": "Town7"}]}',
    )
    settings = write(
        "mine/kgel.toml",
        'name = "mine"\nstart_from = "start"\n[models.best]\n'
        '[corpora.mine]\nrole = "train"\npath = "labels.jsonl"\n',
    )
    mine = Project(settings)
    start = labels.with_name("start")
    start.mkdir()
    assert "is not a folder from `kgel export model`" in refusal("build", *mine.options)

    kgel("export", "model", "--out", start, *project.options)
    mine.build()
    spans = [{"start": 9, "end": 14}, {"start": 18, "end": 25}]
    [reply] = Linker.load(mine.root).link({"text": "Boats on Town3 to Oldtown", "mentions": spans})
    assert [mention["entity"] for mention in reply["mentions"]] == ["Town3_(river)", "Town7"]
