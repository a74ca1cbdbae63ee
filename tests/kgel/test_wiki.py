"""From a wiki's name, or its dump, to a linker."""

import pytest

from kgel import Linker
from tests.dumps import DumpSite, dump_files, item, json_dump, small_wiki
from tests.projects import ROOT, Project, kgel, refusal
from tests.wiki import serving

OLD = "20261101"
NEW = "20261201"
MIN_GAIN = 0.5
"""The accuracy that `best` must add to the prior's on the held-out pages of `small_wiki`.

Only context tells a town from its river. The prior gets 0.28 and `best` 0.97, and a linker that
merely took the prior's second choice would gain less than this.
"""


@pytest.fixture
def site():
    with serving(DumpSite({OLD: dump_files(small_wiki(), OLD)})) as site:
        yield site


@pytest.fixture
def project(site, tmp_path):
    kgel("init", "--wiki", "testwiki", cwd=tmp_path)
    changes = f"wiki.server={site.url}", "wiki.held_out=0.15", "transe.epochs=3", "linker.epochs=3"
    return Project(tmp_path / "testwiki/kgel.toml", changes=changes)


def held_out_scores(project, metric):
    """Return each model's score on the pages that are held out for testing."""
    query = f"SELECT model, value FROM metrics WHERE metric = '{metric}' AND dataset = 'wiki-test'"
    return dict(project.sql(query))


@pytest.mark.slow
def test_a_wikis_name_is_all_that_it_takes(project, site):
    assert {"download", "pages_part1", "pages_part2", "train_best"} <= project.build()
    assert project.sql("SELECT DISTINCT wiki, date FROM dumps") == [("testwiki", OLD)]
    assert project.one(
        "SELECT count(*) FROM lineage WHERE stage = 'evaluate_best' AND upstream_stage = 'download'"
    )
    mapped = "SELECT qid, status, entity FROM mappings WHERE title IN ('First_town', 'Springs')"
    assert project.sql(f"{mapped} ORDER BY title") == [
        ("Q2", "redirected", "Town0"),
        ("Q1", "disambiguation", "Springs"),
    ]
    assert (
        project.one("SELECT count(qid) FROM entities")
        == project.one("SELECT count(*) FROM entities")
        == 120
    )
    scores = held_out_scores(project, "accuracy")
    assert scores["best"] >= scores["prior"] + MIN_GAIN
    [reply] = Linker.load(project.root).link("We live in First town.")
    assert [(m["entity"], m["qid"]) for m in reply["mentions"]] == [("Town0", "Q2")]
    assert project.build() == set()
    assert "build" not in kgel("build", "--dry-run", *project.options).stdout


def test_a_held_out_page_feeds_no_prior_vector_or_edge(project, site):
    def known():
        project.build(target="graph")
        project.build(target="word_vectors")
        return [
            project.sql(f"SELECT * EXCLUDE run_id FROM {view} ORDER BY ALL")
            for view in ("entities", "aliases", "triples", "word_vectors")
        ]

    before = known()
    pages = small_wiki()
    for title in project.column(
        "SELECT replace(title, '_', ' ') FROM page_roles WHERE role IN ('test', 'validation')"
    ):
        pages[title] = "Quite other words about [[Town3|a rare alias]] and [[Town9]]."
    site.dates[NEW] = dump_files(pages, NEW)
    project.changes += (f"wiki.date={NEW}",)
    assert known() == before
    assert "a rare alias" in project.column(
        "SELECT mention FROM mentions WHERE dataset = 'wiki-test'"
    )


@pytest.mark.slow
def test_a_title_that_many_pages_link_to_is_an_entity_though_the_dump_lacks_it(project, site):
    pages = small_wiki()
    for number in range(60):
        pages[f"Town{number}"] += " It lies in [[Atlantis]]." + " See [[Lemuria]]." * (number < 5)
    site.dates[OLD] = dump_files(pages, OLD)
    project.build("wiki.missing_page_links=20", target="prior")
    assert project.column("SELECT title FROM page_roles WHERE role = 'missing'") == ["Atlantis"]
    assert project.one("SELECT count(*) FROM entities") == 121
    in_corpora = "FROM documents WHERE dataset <> 'wiki-varied' AND contains(text, 'Atlantis')"
    labels = "FROM mentions WHERE dataset <> 'wiki-varied' AND gold = 'Atlantis'"
    assert (
        project.one(f"SELECT count(*) {labels}") == project.one(f"SELECT count(*) {in_corpora}") > 0
    )


@pytest.mark.slow
def test_a_view_shows_what_changed_between_two_dumps(project, site):
    project.build(target="graph")
    assert project.one("SELECT count(*) FROM changes") == 0
    pages = small_wiki()
    last = pages.pop("First town")
    site.dates[NEW] = dump_files(
        pages | {"Newbury": "A new market town that trades with [[Town1]].", "First town": last},
        NEW,
    )
    for _ in range(2):
        project.build(f"wiki.date={NEW}", target="graph")
        assert project.sql("SELECT kind, change, item FROM changes ORDER BY ALL") == [
            ("entities", "added", "Newbury"),
            ("mappings", "added", "Newbury"),
            ("triples", "added", "Q122 links_to Q4 (links)"),
        ]


@pytest.mark.slow
def test_wikidatas_dump_and_its_api_give_the_same(project, site, write):
    town = item(
        2, [(31, 900, "normal"), (47, 500, "normal")], labels={"en": {"value": "Old Harbour"}}
    )
    site.items = {"Q2": town, "Q4": item(500)}
    entity = "<http://www.wikidata.org/entity/Q{}>".format
    link = "<http://www.wikidata.org/prop/direct/P{}>".format
    write("parts/1.json", json_dump(town))
    merge = f"{entity(4)} <http://www.w3.org/2002/07/owl#sameAs> {entity(500)} .\n"
    folder = write("parts/2.nt", merge + f"{entity(2)} {link(47)} {entity(500)} .\n").parent
    for source in (f"wikidata.api={site.url}/w/api.php", f"wikidata.dump={folder}"):
        project.build(source, "wikidata.language=en", target="graph")
        assert project.sql(
            "SELECT head, relation, tail FROM triples WHERE source = 'wikidata'"
        ) == [("Q2", "P47", "Q500")]
        assert project.sql(
            "SELECT qid, types FROM entities WHERE entity IN ('Town0', 'Town1') ORDER BY entity"
        ) == [("Q2", ["Q900"]), ("Q500", [])]
        assert project.one("SELECT entity FROM aliases WHERE alias = 'Old Harbour'") == "Town0"
    assert len([r for r in site.requests if "ids" in r.query]) == 3


@pytest.mark.slow
def test_each_part_is_a_task_and_a_bad_one_fails_by_name_and_publishes_nothing(
    project, write, tmp_path
):
    for files in dump_files(small_wiki(), OLD).values():
        for name, content in files.items():
            write(f"dump/{name}", content)
    [last] = (tmp_path / "dump").glob("*articles2*")
    whole = last.read_bytes()
    last.write_bytes(whole[:-30])
    settings = project.file.read_text()
    settings = settings.replace('name = "testwiki"\n# W', f'dumps = "{last.parent}"\n# W')
    project.file.write_text(settings)
    assert f"{last} is damaged or cut off" in refusal("build", *project.options)
    assert project.one("SELECT count(*) FROM publications") == 0

    last.write_bytes(whole)
    kgel("airflow", *project.options, "dags", "test", "kgel_graph")
    tasks = "SELECT stage, task_id FROM stage_runs WHERE dag_id > '' AND stage LIKE 'pages%'"
    assert sorted(project.sql(tasks)) == [
        ("pages", "pages"),
        ("pages_part1", "pages_part"),
        ("pages_part2", "pages_part"),
    ]
    assert project.one("SELECT count(*) FROM entities") == 120


@pytest.mark.slow
def test_the_latgalian_dump_gives_a_linker_for_latgalian(data, tmp_path):
    project = Project(ROOT / "examples/wiki.toml", tmp_path / "workspace")
    project.build("linker.epochs=2")
    scores = held_out_scores(project, "micro_f1")
    assert scores.keys() == {"prior", "kgel", "best"}
    # The prior is right on all 7 ambiguous links of these pages, so there is nothing to gain.
    # A trained linker may lose two of them.
    assert min(scores.values()) > max(0.85, scores["prior"] - 0.01)
    [reply] = Linker.load(project.root).link("Rēzne ir mīsts Latgolā. Daugpiļs ir pi Daugovys.")
    assert [m["entity"] for m in reply["mentions"]] == ["Rēzne", "Latgola", "Daugpiļs", "Daugova"]


@pytest.mark.slow
def test_the_english_sample_runs_too(data, tmp_path):
    project = Project(ROOT / "examples/wiki.toml", tmp_path / "workspace")
    dump = data / "wikimedia/xml/enwiki-pages-articles1-shortened.xml.bz2"
    project.build("linker.epochs=2", f"wiki.dumps={dump}")
    [reply] = Linker.load(project.root).link("Aristotle never saw Alabama.")
    assert [m["entity"] for m in reply["mentions"]] == ["Aristotle", "Alabama"]
