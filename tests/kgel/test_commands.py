"""`kgel sql`, `embed` and `export`, and what all commands share."""

import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest

from kgel.cli.tables import print_table
from kgel.errors import is_retryable
from tests.graphs import as_text, grid
from tests.projects import kgel, refusal

QUICK = ["--set", "transe.dim=16", "--set", "transe.epochs=30", "--set", "transe.batch_size=128"]


def test_sql_formats(project):
    assert "not a workspace yet" in refusal("sql", "FROM runs", *project.options)
    project.build(target="entities")
    query = "SELECT '=1+' || chr(27) AS text, -1.5 AS n, NULL AS n, [1] AS list, 'nan'::DOUBLE AS x"

    def printed(query, output):
        return kgel("--workspace", project.location().root, "sql", query, "--format", output).stdout

    assert json.loads(printed(query, "json")) == [
        {"text": "=1+\x1b", "n": -1.5, "n_1": None, "list": [1], "x": None}
    ]
    assert printed(query, "csv").splitlines()[1] == "'=1+\x1b,-1.5,,[1],nan"
    assert printed(query, "table").splitlines()[2].split() == ["=1+\\x1b", "-1.5", "[1]", "nan"]
    assert json.loads(printed("FROM metrics", "json")) == []
    assert "nowhere" in refusal("sql", "FROM nowhere", *project.options)
    assert "read-only" in refusal("sql", "DROP VIEW entities", *project.options)


def test_a_table_lines_up_wide_and_combining_characters(capsys):
    print_table(["name", "n"], [("北京", 1), ("cafe\u0301", 20), (None, 0.123456)])
    assert capsys.readouterr().out.splitlines() == [
        "name       n",
        "----  ------",
        "北京       1",
        "cafe\u0301      20",
        "      0.1235",
    ]


def test_the_common_options_count_before_the_command_and_after_it(project):
    before = ["-p", project.file, "--set", "transe.dim=none"]
    assert "transe.dim" in refusal(*before, "build", "--dry-run")
    kgel(*before, "build", "--dry-run", "--set", "transe.dim=8")


def test_a_full_disk_is_retryable_whichever_library_reports_it():
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError) as full:
            db.execute("CREATE TABLE numbers (number)")
    assert is_retryable(full.value)
    assert is_retryable(duckdb.IOException('Could not write file "x": No space left on device'))
    assert not is_retryable(duckdb.IOException('No files found that match the pattern "x"'))


def test_users_errors_are_one_line(project):
    assert "there is no stage 'tranes'" in refusal("build", "tranes", *project.options)
    assert "exists already" in refusal("init", project.folder)
    assert "--nonsense" in refusal("build", "--nonsense")
    (project.folder / "triples.tsv").unlink()
    assert "triples.tsv does not exist" in refusal("build", *project.options)
    project.append("kgel.toml", "[broken")
    assert "kgel.toml: Expected" in refusal("build", "-p", project.file)


def test_embed_one_file_then_a_folder_of_splits(write, tmp_path):
    triples = np.random.default_rng(0).permutation(grid().train)
    out = tmp_path / "out"
    printed = json.loads(
        kgel("embed", write("grid.tsv", as_text(triples)), "--out", out, *QUICK).stdout
    )
    assert printed == json.loads((out / "metrics.json").read_text())
    assert printed["ranked_on"] == "validation"
    assert np.load(out / "grid_TransE_l1_entity.npy").shape == (24 * 24, 16)

    for name, part in zip(("test", "valid", "train"), np.split(triples, [100, 200]), strict=True):
        write(f"split/{name}.txt", as_text(part))
    metrics = json.loads(
        kgel("embed", tmp_path / "split", "--out", out, *QUICK, "--set", "transe.norm=2").stdout
    )
    assert (metrics["ranked_on"], metrics["triples_trained"]) == ("test", 30 * (len(triples) - 200))
    assert 0.05 < metrics["mrr"] < 1
    assert metrics["hits_at_1"] < metrics["hits_at_3"] < metrics["hits_at_10"]
    assert sorted(file.name for file in out.glob("[!.]*")) == [
        "config.json",
        "entities.tsv",
        "metrics.json",
        "relations.tsv",
        "split_TransE_l2_entity.npy",
        "split_TransE_l2_relation.npy",
    ]


def test_embed_says_when_it_has_no_figure_and_overwrites_nothing_of_the_users(write, tmp_path):
    graph = write("tiny.tsv", "a\tlikes\tb\nb\tlikes\tc\n")
    done = kgel("embed", graph, "--out", tmp_path, *QUICK)
    assert json.loads(done.stdout)["mrr"] is None
    assert "no validation figure" in done.stderr
    mine = write("mine/entities.tsv", "mine")
    assert "which kgel did not write" in refusal("embed", graph, "--out", mine.parent)
    assert mine.read_text() == "mine"
    diverging = ["--set", "transe.optimizer=sgd", "--set", "transe.learning_rate=1e30"]
    assert "diverged" in refusal("embed", graph, "--out", tmp_path / "bad", *diverging)
    assert not list((tmp_path / "bad").glob("[!.]*"))


@pytest.mark.parametrize("layout", ["dglke", "openke"])
@pytest.mark.slow
def test_exported_vectors_can_stand_in_for_training(project, tmp_path, layout):
    project.build(target="kgel")
    queries = (
        "SELECT node, vector FROM node_vectors",
        "SELECT * EXCLUDE (run_id) FROM candidate_scores",
    )
    before = [project.sql(query) for query in queries]
    kgel("export", layout, "--out", tmp_path / layout, *project.options)
    project.build(f"transe.pretrained={tmp_path / layout}", target="kgel")
    assert project.one("SELECT triples FROM embeddings") is None
    assert [project.sql(query) for query in queries] == before


def test_dgls_graph_has_the_projects_vectors_and_triples(project, tmp_path):
    project.build(target="transe")
    for layout in ("dgl", "openke"):
        kgel("export", layout, "--out", tmp_path / layout, *project.options)
    saved = (tmp_path / "dgl/graph.bin").read_bytes()
    for name in ("entity2vec.bin", "relation2vec.bin"):
        assert (tmp_path / "openke" / name).read_bytes() in saved
    for column in np.loadtxt(tmp_path / "openke/triple2id.txt", np.int64, skiprows=1).T:
        assert column.tobytes() in saved
