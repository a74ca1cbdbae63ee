"""Data checks stop a run from publishing, or warn."""

import json
import re

import pytest

from kgel import Linker
from kgel.errors import ProjectError
from kgel.pipeline.plan import plan_of
from kgel.pipeline.runs.run import Run
from tests.projects import Project, refusal
from warehouse.checks import CHECKS
from warehouse.schema import tables as t
from warehouse.sql import scratch

BREACHES = "SELECT stage, check_name, status FROM checks WHERE status <> 'passed' ORDER BY ALL"


@pytest.fixture
def project(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior",))
    project.build()
    assert project.sql(BREACHES) == []
    return project


def without_candidates(project, name):
    """Give every other document of a corpus lists that miss its labels."""
    file = project.folder / name
    documents = [json.loads(line) for line in file.read_text().splitlines()]
    for document in documents[::2]:
        for mention in document["mentions"]:
            mention["candidates"] = ["Venus"]
    file.write_text("\n".join(map(json.dumps, documents)))


def test_lost_mappings_stop_the_run_and_leave_the_views_and_the_default_alone(project):
    before = [project.sql(f"FROM {view}") for view in ("mappings", "promotions", "publications")]
    file = project.folder / "mappings.tsv"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:10]))
    message = refusal("build", *project.build_options)
    assert "mapping_coverage failed on mappings" in message
    assert "fell from 85.0% to" in message
    assert project.sql(BREACHES) == [("mappings", "mapping_coverage", "failed")]
    assert before == [project.sql(f"FROM {v}") for v in ("mappings", "promotions", "publications")]
    assert Linker.load(project.root).link("Venus")[0]["mentions"][0]["qid"]

    failed = project.one("SELECT run_id FROM runs WHERE status = 'failed'")
    with pytest.raises(ProjectError, match="failed a check"):
        Run.prepare(project.load(), "dag", plan_of(project.load()).select("transe"), failed)
    with pytest.raises(ProjectError, match="mapping_coverage"):
        project.build()
    project.build("checks.mapping_coverage=warn")
    project.build()
    assert not Linker.load(project.root).link("Venus")[0]["mentions"][0]["qid"]


def test_a_drop_in_recall_stops_promotion_unless_it_is_a_test_sets(project):
    without_candidates(project, "test.jsonl")
    project.build()
    assert project.sql(BREACHES) == [("candidates_test", "candidate_recall", "warned")]
    without_candidates(project, "validation.jsonl")
    with pytest.raises(ProjectError, match="candidate_recall failed on candidates_validation"):
        project.build()
    assert project.one("SELECT count(*) FROM promotions") == 2
    project.build("checks.most_drop=0.9")


def test_new_items_that_lower_a_share_only_warn(project):
    project.append("entities.jsonl", "".join(f'{{"title": "New_{n}"}}\n' for n in range(20)))
    project.build()
    assert project.sql(BREACHES) == [("mappings", "mapping_coverage", "warned")]


SPAN = {"dataset": "d", "doc_id": "a", "mention_id": 0, "start_offset": 2, "end_offset": 4}
GOOD = {
    t.ENTITIES: [{"entity": "E", "node": "Q1"}],
    t.DOCUMENTS: [{"dataset": "d", "doc_id": "a", "text": "😀 né"}],
    t.MENTIONS: [SPAN | {"mention": "né"}],
    t.ALIASES: [{"alias": "e", "entity": "E"}],
    t.CANDIDATES: [{"dataset": "d", "mention_id": 0, "rank": 1}],
    t.TRIPLES: [{"head": "Q9", "relation": "r", "tail": "Q1", "source": "s"}],
}


@pytest.mark.parametrize(
    ("name", "table", "change"),
    [
        ("unique_keys", t.ENTITIES, {"node": "Q2"}),
        ("unique_keys", t.ENTITIES, {"entity": None}),
        ("references", t.ALIASES, {"entity": "F"}),
        ("references", t.CANDIDATES, {"mention_id": 1}),
        ("references", t.MENTIONS, {"doc_id": "b"}),
        ("references", t.TRIPLES, {"tail": "Q2"}),
        ("offsets", t.MENTIONS, {"mention": "ne"}),
        ("offsets", t.MENTIONS, {"end_offset": 9}),
    ],
)
def test_each_rule_finds_the_one_row_that_breaks_it(tmp_path, name, table, change):
    [check] = [check for check in CHECKS if (check.name, check.table) == (name, table)]
    with scratch(tmp_path) as db:
        for good_table, rows in GOOD.items():
            db.register(good_table.name, good_table.of(rows))
        assert check.run(db, 0) == (None, 0, None)
        [good_row] = GOOD[table]
        db.register(table.name, table.of([good_row, good_row | change]))
        assert check.run(db, 0)[:2] == ("firm", 1)


def test_likely_slips_in_the_users_files_warn_once(project, caplog):
    mention = {"start": 0, "end": 5, "entity": "Venuss"}
    project.append("train.jsonl", json.dumps({"text": "Venus", "mentions": [mention]}))
    project.append("entities.jsonl", '{"title": "Twin", "qid": "Q41421"}\n')
    inbox = project.folder / "inbox"
    inbox.mkdir()
    for name in "ab":
        (inbox / f"{name}.jsonl").write_text(f'{{"id": 1, "text": "Venus {name}"}}')
    for target in (None, "annotate", None):
        project.build(f"annotate.inbox={inbox}", target=target)
    examples = [line.partition("such as ")[2] for line in caplog.messages if "warned" in line]
    assert examples == ["Q41421: Michael_Jordan and Twin", "Venuss", "b.jsonl, line 1"]


def test_an_alias_of_an_unknown_id_is_a_reject_and_many_fail_a_check(tmp_path):
    company = Project.company(tmp_path)
    aliases = company.folder / "company/aliases.csv"
    company.append("company/aliases.csv", "Dodo,9999,1\n")
    company.build(target="aliases")
    assert company.sql("SELECT file, line, reason FROM rejects") == [
        ("aliases.csv", 80, "the knowledge base has no entity '9999'")
    ]
    assert company.sql("FROM entities WHERE entity = '9999'") == []

    aliases.write_text(re.sub(",0+", ",", aliases.read_text()))
    with pytest.raises(ProjectError, match="known_aliases failed on aliases"):
        company.build(target="aliases")
    assert company.one("SELECT count(*) FROM aliases WHERE entity = '0002'") > 0


def test_an_alias_may_name_its_entity_by_a_redirect(project):
    project.append("aliases.csv", "The comet,Halley,1\n")
    project.append("entities.jsonl", '{"title": "Halley_comet"}\n')
    project.append("mappings.tsv", "Halley_comet\tQ23054\n")
    page = (project.folder / "pages/NBA.html").read_text()
    page = re.sub("National[_ ]Basketball[_ ]Association", "Halley_comet", page)
    (project.folder / "pages/Halley.html").write_text(page.replace("NBA", "Halley"))
    project.build()
    assert project.sql("FROM rejects") == []
    assert project.column("SELECT entity FROM aliases WHERE alias = 'The comet'") == [
        "Halley_comet"
    ]
