"""The views and macros have what is declared, and agree with plain computations."""

import hashlib
import json
import shutil
from dataclasses import replace

import duckdb
import numpy as np
import pytest

from tests.projects import Project
from warehouse.schema import catalog_tables, tables
from warehouse.schema import scores as score_tables
from warehouse.store import documents

NOT_IN_THE_SAMPLE = (
    "rejects disagreements changes dumps page_roles inferred_redirects inbox_files "
    "linked_documents links"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.sample(tmp_path_factory.mktemp("built") / "it's [a=b]*")
    project.changes += ("models.kgel.seeds=[1,2]", 'averages.both=["test","validation"]')
    project.append("entities.jsonl", '{"title": "Mars", "qid": "Q111"}\n')
    project.build()
    return project


def test_every_view_has_rows_and_the_columns_and_comments_that_are_declared(built):
    query = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns"
    views = {}
    for view, *column in built.sql(query):
        views.setdefault(view, []).append(tuple(column))
    derived = catalog_tables.RECORDED + catalog_tables.DERIVED + catalog_tables.DERIVED_WITH_HISTORY
    declared = {
        table.name: table.columns
        for table in (
            *derived,
            catalog_tables.RUN_REJECTS,
            catalog_tables.VIEW_FILES,
            *documents.VIEWS,
        )
    }
    declared |= {
        table.name: catalog_tables.as_view(table).columns
        for table in (*tables.VIEWS, *score_tables.VIEWS)
    }
    assert not built.sql("FROM duckdb_views WHERE NOT coalesce(comment > '', false)")
    for view, columns in views.items():
        assert all(comment for *_, comment in columns), view
        expected = declared[view.removesuffix("_history")]
        assert columns == [(column.name, column.type, column.doc) for column in expected], view
        may_be_empty = view.removesuffix("_history") in NOT_IN_THE_SAMPLE.split()
        assert built.one(f"SELECT count(*) FROM {view}") or may_be_empty, view
    assert declared.keys() <= views.keys()


def test_mapped_qids_that_the_graph_lacks_are_reported(built):
    assert built.sql("SELECT entity, qid FROM absent_qids") == [("Mars", "Q111")]


def test_one_query_leads_from_a_metric_to_the_hashes_of_its_files(built):
    query = """
        SELECT DISTINCT file, sha256 FROM metrics JOIN lineage USING (run_id, model)
        WHERE model = '{}' AND dataset = 'test' AND metric = 'micro_f1' AND file IS NOT NULL
    """
    used = [p for p in built.folder.rglob("*.*") if p.suffix in (".jsonl", ".csv", ".tsv", ".html")]
    expected = {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in used}
    assert dict(built.sql(query.format("kgel"))) == expected
    del expected[str(built.folder / "triples.tsv")]
    query = (
        "SELECT DISTINCT file, sha256 FROM lineage WHERE stage = 'train_ment-norm' AND file > ''"
    )
    assert dict(built.sql(query)) == expected


def test_metrics_are_means_of_seeds_and_agree_with_the_predictions(built):
    query = "SELECT {} FROM {} WHERE model = 'kgel' AND dataset = '{}' {}"
    accuracy = {
        dataset: built.one(query.format("value", "metrics", dataset, "AND metric = 'accuracy'"))
        for dataset in ("test", "validation", "both")
    }
    assert accuracy["test"] == pytest.approx(
        built.one(query.format("avg(correct::INT)", "predictions", "test", ""))
    )
    assert accuracy["both"] == pytest.approx((accuracy["test"] + accuracy["validation"]) / 2)
    assert built.sql("SELECT DISTINCT model, seeds FROM metric_intervals ORDER BY 1") == [
        ("kgel", 2),
        ("ment-norm", 1),
        ("prior", 1),
    ]


def test_a_comparison_is_the_paired_bootstrap_of_its_two_models(built):
    where = "dataset = 'test' AND metric = 'accuracy'"

    def resampled(model):
        query = f"SELECT value FROM bootstrap_metrics WHERE model = '{model}' AND {where}"
        return np.array(built.column(f"{query} ORDER BY resample"))

    ours = resampled("ment-norm")
    theirs = resampled("prior")
    [interval] = built.sql(
        f"SELECT low, high FROM comparisons WHERE model = 'ment-norm' AND baseline = 'prior' "
        f"AND {where}"
    )
    assert interval == pytest.approx(np.quantile(ours - theirs, [0.025, 0.975]))
    assert np.ptp(theirs) > 0


def test_the_macros_agree_with_numpy(built):
    vector = {node: np.array(v) for node, v in built.sql("SELECT node, vector FROM node_vectors")}
    move = np.array(built.one("SELECT vector FROM relation_vectors WHERE relation = 'capital_of'"))

    def nearest(point):
        return sorted(vector, key=lambda node: np.abs(vector[node] - point).sum())

    assert (
        built.column("SELECT node FROM nearest_entities('Michael Jordan', k := 3)")
        == nearest(vector["Q41421"])[1:4]
    )
    tails = built.sql("SELECT node, known FROM likely_tails('Q23436', 'capital_of', k := 99)")
    assert tails == [(node, node == "Q22") for node in nearest(vector["Q23436"] + move)]


def test_a_macro_refuses_a_name_or_a_run_that_is_not_there(built):
    assert built.sql("SELECT direction, relation, entity FROM neighbours('Q22')") == built.sql(
        "SELECT direction, relation, entity FROM neighbours('Scotland')"
    )
    assert ("in", "capital_of", "Q23436", "Edinburgh", "facts") in built.sql(
        "FROM neighbours('Q22')"
    )
    for query in ("FROM neighbours('scotland')", "FROM run_differences('2027', '2028')"):
        with pytest.raises(duckdb.Error, match="no "):
            built.sql(query)


def test_a_copied_workspace_reads_its_own_files(built, tmp_path):
    copy = replace(built, workspace=shutil.copytree(built.location().root, tmp_path / "copy", True))
    assert copy.sql("FROM metrics") == built.sql("FROM metrics")
    assert all(path.startswith(str(tmp_path)) for path in copy.column("SELECT path FROM artifacts"))
    assert copy.build() == set()


def test_mistakes_are_the_wrong_predictions_in_the_text_that_was_evaluated(tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior", "ment-norm"))
    many = [f"Other_{n}" for n in range(40)]
    mentions = [
        {"start": 0, "end": 4, "entity": "Mars", "candidates": ["Venus"]},
        {"start": 5, "end": 11, "entity": "London", "candidates": [*many, "London"]},
    ]
    project.append(
        "test.jsonl", json.dumps({"id": "x", "text": "Mars London", "mentions": mentions})
    )
    project.build()
    given = "FROM mistakes WHERE NOT is_plain_text"
    query = f"SELECT model, before, mention, cause {given} AND doc_id = 'x' ORDER BY ALL"
    expected = [
        ("ment-norm", "", "Mars", "no candidate"),
        ("ment-norm", "Mars ", "London", "cut in pre-ranking"),
        ("prior", "", "Mars", "no candidate"),
        ("prior", "Mars ", "London", "outranked"),
    ]
    assert project.sql(query) == expected
    wrong = project.one("SELECT count(*) FROM predictions WHERE NOT correct")
    assert project.one(f"SELECT count(*) {given}") == wrong

    (project.folder / "test.jsonl").write_text((project.folder / "train.jsonl").read_text())
    project.build("graph.keep=either", target="graph")
    assert project.sql(query) == expected
    old, new = project.column("SELECT run_id FROM runs ORDER BY started_at")
    differences = project.sql(f"FROM run_differences('{old}', '{new}') WHERE after IS NOT NULL")
    assert differences[0] == ("setting", "graph.keep", '"both"', '"either"')
    assert [item for kind, item, *_ in differences[1:]] == [
        str(project.folder / "test.jsonl"),
        "candidates_test",
        "corpus_test",
        "titles",
    ]
