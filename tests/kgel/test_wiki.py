"""From a wiki's name, or its dump, to a linker."""

import pytest

from etl.errors import InputError, TransientError
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.dumps.download import DumpServer
from kgel import Linker
from tests.dumps import DumpSite, dump_files, item, json_dump, small_wiki
from tests.projects import ROOT, Project, kgel, refusal
from tests.wiki import serving

OLD, NEW = "20261101", "20261201"
QUICK = RatePolicy(second=0.001, requests_per_minute=1e6)


@pytest.fixture
def site():
    with serving(DumpSite({OLD: dump_files(small_wiki(), OLD)})) as site:
        yield site


@pytest.fixture
def project(site, tmp_path):
    kgel("init", "--wiki", "testwiki", cwd=tmp_path)
    changes = f"wiki.server={site.url}", "wiki.held_out=0.15", "transe.epochs=3", "linker.epochs=3"
    return Project(tmp_path / "testwiki/kgel.toml", changes=changes)


def downloads(site):
    return [r for r in site.requests if "Range" in r.headers]


def test_a_wikis_name_is_all_that_it_takes(project, site):
    assert {"download", "pages_part1", "pages_part2", "train_best"} <= project.build()
    assert project.sql("SELECT DISTINCT wiki, date FROM dumps") == [("testwiki", OLD)]
    assert project.one(
        "SELECT count(*) FROM lineage WHERE stage = 'evaluate_best' AND upstream_stage = 'download'"
    )
    mapped = "SELECT qid, status, entity FROM mappings WHERE title IN ('First_town', 'Springs')"
    assert project.sql(f"{mapped} ORDER BY title") == [
        ("Q2", "redirected", "Town0"), ("Q1", "disambiguation", "Springs"),
    ]  # fmt: skip
    assert (
        project.one("SELECT count(qid) FROM entities")
        == project.one("SELECT count(*) FROM entities")
        == 120
    )
    scores = dict(
        project.sql(
            "SELECT model, value FROM metrics WHERE metric = 'accuracy' AND dataset = 'wiki-test'"
        )
    )
    assert scores["best"] > scores["prior"]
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

    before, pages = known(), small_wiki()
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
            ("entities", "added", "Newbury"), ("mappings", "added", "Newbury"),
            ("triples", "added", "Q122 links_to Q4 (links)"),
        ]  # fmt: skip


def test_wikidatas_dump_and_its_api_give_the_same(project, site, write):
    town = item(
        2, [(31, 900, "normal"), (47, 500, "normal")], labels={"en": {"value": "Old Harbour"}}
    )
    site.items = {"Q2": town, "Q4": item(500)}
    entity, link = (
        "<http://www.wikidata.org/entity/Q{}>".format,
        "<http://www.wikidata.org/prop/direct/P{}>".format,
    )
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


def test_a_download_waits_resumes_and_is_checked(site, tmp_path):
    site.dates[NEW], site.unfinished[NEW] = dump_files(small_wiki(), NEW), 4
    site.dates[NEW]["pagetable"]["large.sql.gz"] = bytes(range(256)) * 1024
    server = DumpServer(site.url, "testwiki", QUICK)
    assert server.files("latest", 0)[0].date == OLD
    with pytest.raises(TransientError, match="not complete yet"):
        server.files(NEW, 0)
    wanted = max(server.files(NEW, 60), key=lambda file: file.bytes)

    site.damage = lambda name, body: body[:-1] + b"!"
    with pytest.raises(TransientError, match=f"{wanted.file} is corrupt"):
        server.fetch(wanted, tmp_path, lambda size: None)
    assert not list(tmp_path.iterdir())
    site.requests.clear()
    site.damage = lambda name, body: body[: wanted.bytes // 2]
    for _ in range(2):
        assert server.fetch(wanted, tmp_path, lambda size: None).stat().st_size == wanted.bytes
    assert [r.headers["Range"] for r in downloads(site)] == [
        "bytes=0-",
        f"bytes={wanted.bytes // 2}-",
    ]

    with pytest.raises(InputError, match=f"the dates are {NEW}, {OLD}"):
        server.files("20200101", 0)
    with pytest.raises(InputError, match="is nowiki a wiki's name"):
        DumpServer(site.url, "nowiki", QUICK).files("latest", 0)


def test_each_part_is_a_task_and_a_bad_one_fails_by_name_and_publishes_nothing(project, write):
    files = {
        name: body for job in dump_files(small_wiki(), OLD).values() for name, body in job.items()
    }
    [*_, last] = paths = [write(f"dump/{name}", body) for name, body in files.items()]
    last.write_bytes(files[last.name][:-30])
    project.file.write_text(
        project.file.read_text().replace(
            'name = "testwiki"\n# W', f'dumps = "{paths[0].parent}"\n# W'
        )
    )
    assert f"{last} is damaged or cut off" in refusal("build", *project.options)
    assert project.one("SELECT count(*) FROM publications") == 0

    last.write_bytes(files[last.name])
    kgel("airflow", *project.options, "dags", "test", "kgel_graph")
    tasks = "SELECT stage, task_id FROM stage_runs WHERE dag_id > '' AND stage LIKE 'pages%'"
    assert sorted(project.sql(tasks)) == [
        ("pages", "pages"),
        ("pages_part1", "pages_part"),
        ("pages_part2", "pages_part"),
    ]
    assert project.one("SELECT count(*) FROM entities") == 120


def test_the_latgalian_dump_gives_a_linker_for_latgalian(data, tmp_path):
    project = Project(ROOT / "examples/wiki.toml", tmp_path / "workspace")
    project.build("linker.epochs=2")
    scores = dict(
        project.sql(
            "SELECT model, value FROM metrics WHERE metric = 'micro_f1' AND dataset = 'wiki-test'"
        )
    )
    assert scores.keys() == {"prior", "kgel", "best"}
    assert min(scores.values()) > 0.85
    [reply] = Linker.load(project.root).link("Rēzne ir mīsts Latgolā. Daugpiļs ir pi Daugovys.")
    assert [m["entity"] for m in reply["mentions"]] == ["Rēzne", "Latgola", "Daugpiļs", "Daugova"]


def test_the_english_sample_runs_too(data, tmp_path):
    project = Project(ROOT / "examples/wiki.toml", tmp_path / "workspace")
    dump = data / "wikimedia/xml/enwiki-pages-articles1-shortened.xml.bz2"
    project.build("linker.epochs=2", f"wiki.dumps={dump}")
    [reply] = Linker.load(project.root).link("Aristotle never saw Alabama.")
    assert [m["entity"] for m in reply["mentions"]] == ["Aristotle", "Alabama"]
