import hashlib
import shutil
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pytest

from kgel.location import Location
from tests.projects import Project
from warehouse import catalog_tables, tables

NOT_IN_THE_SAMPLE = (
    "rejects disagreements changes dumps page_roles inbox_files linked_documents links"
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
    found = {}
    for view, *column in built.sql(query):
        found.setdefault(view, []).append(tuple(column))
    derived = catalog_tables.RECORDED + catalog_tables.DERIVED + catalog_tables.DERIVED_WITH_HISTORY
    declared = {table.name: table.columns for table in (*derived, catalog_tables.RUN_REJECTS)}
    declared |= {table.name: catalog_tables.as_shown(table).columns for table in tables.VIEWS}
    for view, columns in found.items():
        expected = declared[view.removesuffix("_history")]
        assert columns == [(column.name, column.type, column.doc) for column in expected], view
        may_be_empty = view.removesuffix("_history") in NOT_IN_THE_SAMPLE.split()
        assert built.one(f"SELECT count(*) FROM {view}") or may_be_empty, view
    assert declared.keys() <= found.keys()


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
        ("kgel", 2), ("ment-norm", 1), ("prior", 1),
    ]  # fmt: skip


def test_a_comparison_is_the_paired_bootstrap_of_its_two_models(built):
    where = "dataset = 'test' AND metric = 'accuracy'"
    ours, theirs = (
        np.array(
            built.column(
                f"SELECT value FROM bootstrap_metrics WHERE model = '{m}' AND {where} "
                "ORDER BY resample"
            )
        )
        for m in ("ment-norm", "prior")
    )
    [found] = built.sql(
        f"SELECT low, high FROM comparisons WHERE model = 'ment-norm' AND baseline = 'prior' "
        f"AND {where}"
    )
    assert found == pytest.approx(np.quantile(ours - theirs, [0.025, 0.975]))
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


def test_a_copied_workspace_reads_its_own_files(built, tmp_path):
    copy = replace(built, workspace=shutil.copytree(built.location().root, tmp_path / "copy", True))
    assert copy.sql("FROM metrics") == built.sql("FROM metrics")
    assert all(path.startswith(str(tmp_path)) for path in copy.column("SELECT path FROM artifacts"))
    assert copy.build() == set()


def test_an_analyst_keeps_a_snapshot_and_blocks_no_publish(project):
    project.build(target="triples")
    database = Location(project.file).open().database
    assert database.is_symlink()
    assert database.stat().st_mode & 0o222 == 0
    with duckdb.connect(database, read_only=True) as db:
        count = db.sql("SELECT count(*) FROM triples").fetchall()
        project.append("triples.tsv", "Venus\tnear\tLondon\n")
        project.build(target="triples")
        assert db.sql("SELECT count(*) FROM triples").fetchall() == count
        script = "import duckdb,sys; print(len(duckdb.connect(sys.argv[1], True).table('triples')))"
        assert (
            int(subprocess.check_output([sys.executable, "-c", script, database]))
            == count[0][0] + 1
        )
    assert project.one("SELECT count(*) FROM triples_history") == 2 * count[0][0] + 1
