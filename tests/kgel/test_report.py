"""`kgel report` and `kgel lineage`"""

import base64
import hashlib
import json

import pytest
from bs4 import BeautifulSoup

from tests.browser import new_page
from tests.projects import Project, kgel, refusal

HOSTILE = "<script>document.title=1</script> $x^$ 北京 "


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three runs: a model that cannot learn, one that can, and a later one with other data."""
    project = Project.sample(tmp_path_factory.mktemp("built") / "<b>sample", ("prior", "kgel"))
    mention = {"start": len(HOSTILE), "end": len(HOSTILE) + 5, "entity": "<i>Mars</i>"}
    project.append("test.jsonl", json.dumps({"text": HOSTILE + "Venus", "mentions": [mention]}))
    project.build("models.kgel.kind=prior")
    project.build("linker.epochs=15")
    project.append("entities.jsonl", '{"title": "Pluto"}\n')
    project.build(target="prior")
    project.runs = project.column("SELECT run_id FROM runs ORDER BY started_at")
    return project


@pytest.fixture(scope="module")
def report(built):
    printed = kgel("report", built.runs[1], *built.options).stdout
    assert printed == f"{built.root}/reports/{built.runs[1]}.html\n"
    return built.root / "reports" / f"{built.runs[1]}.html"


def test_a_report_shows_its_own_run_against_the_one_before(built, report):
    page = BeautifulSoup(report.read_text(), "lxml")

    def accuracy(run_id):
        return 100 * built.one(f"""
            SELECT value FROM metrics_history
            WHERE (model, dataset, metric, run_id) = ('kgel', 'test', 'accuracy', '{run_id}')
        """)

    before = accuracy(built.runs[0])
    now = accuracy(built.runs[1])
    headings, _, row, *_ = page.select(".scores")[1].find_all("tr")
    cells = {
        heading.text.strip(): cell.text.strip()
        for heading, cell in zip(headings.find_all("th"), row.find_all("td"), strict=True)
    }
    assert cells["model"] == "kgel"
    assert cells["accuracy, %"] == f"{now:.1f}"
    assert cells["before"] == f"{before:.1f}"
    assert cells["change"] == f"{now - before:+.1f}"
    assert cells["the run before"] == built.runs[0]
    assert page.select("td.better")

    *_, funnel, lineage = page.find_all("img")
    assert "40 titles. 39 entities, after redirects. 33 entities with a QID" in funnel["alt"]
    assert "51 triples in the sources. 51 triples kept" in funnel["alt"]
    assert ">train_kgel<" in base64.b64decode(lineage["src"].partition(",")[2]).decode()


def test_a_users_text_stays_text(report):
    page = BeautifulSoup(report.read_text(), "lxml")
    assert not page.select("script, i, link, h1 b")
    assert HOSTILE + "Venus" in page.text
    assert "Venus" in [mark.text for mark in page.find_all("mark")]


@pytest.mark.slow
def test_a_failed_run_has_a_report_and_no_file_of_the_users_is_replaced(tmp_path):
    project = Project.sample(tmp_path / "sample", ())
    project.append("triples.tsv", "lonely\n" * 9)
    refusal("build", *project.build_options)
    assert "no run has published" in refusal("report", *project.options)
    command = ["report", project.one("SELECT run_id FROM runs"), *project.options, "--out"]
    assert "no report of kgel's" in refusal(*command, project.file)
    kgel(*command, tmp_path / "page.html")
    assert "triples.tsv, line" in (tmp_path / "page.html").read_text()


@pytest.mark.slow
def test_a_browser_draws_every_figure_and_asks_for_nothing_else(report):
    asked = []
    faults = []
    with new_page() as page:
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", faults.append)
        page.goto(report.as_uri())
        are_drawn = page.evaluate("[...document.images].map(image => image.naturalWidth > 500)")
        assert are_drawn == [True] * 5
        assert page.evaluate("document.body.scrollWidth <= innerWidth")
        assert "run" in page.title()
    assert [url for url in asked if not url.startswith("data:")] == [report.as_uri()]
    assert not faults


def test_lineage_leads_from_a_metric_a_model_or_a_run_to_the_hashes_of_its_files(built):
    def tree(*arguments):
        return kgel("lineage", *arguments, *built.options).stdout

    new = hashlib.sha256((built.folder / "entities.jsonl").read_bytes()).hexdigest()
    value = built.one(
        "SELECT value FROM metrics WHERE (model, dataset, metric) = ('kgel', 'test', 'accuracy')"
    )
    metric = tree("kgel/test/accuracy")
    assert metric.startswith(f"kgel/test/accuracy = {value:.4f}, of run {built.runs[1]}")
    query = f"SELECT DISTINCT sha256 FROM lineage WHERE run_id = '{built.runs[1]}' AND file > ''"
    hashes = {line.partition("sha256:")[2] for line in metric.splitlines()}
    assert hashes == {"", *built.column(query)}

    assert new in tree("prior")
    assert new not in tree("prior", "--run", built.runs[0])
    assert "evaluate_prior" in tree(built.runs[2])
    assert new in tree()
    assert f"(run {built.runs[1]})" in tree()
    assert "is no run, model, stage or metric" in refusal("lineage", "nothing", *built.options)
