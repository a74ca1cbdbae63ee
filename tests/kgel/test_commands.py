import json

import numpy as np
import pytest
import torch

from tests.graphs import as_text, grid
from tests.projects import kgel, refusal

QUICK = ["--set", "transe.dim=16", "--set", "transe.epochs=30", "--set", "transe.batch_size=128"]


def test_sql_formats(project):
    assert "not a workspace yet" in refusal("sql", "FROM runs", *project.options)
    project.build(target="entities")
    query = "SELECT '=1+' || chr(27) AS text, -1.5 AS n, NULL AS n, [1] AS list, 'nan'::DOUBLE AS x"

    def shown(query, output):
        return kgel("--workspace", project.location().root, "sql", query, "--format", output).stdout

    assert json.loads(shown(query, "json")) == [
        {"text": "=1+\x1b", "n": -1.5, "n_1": None, "list": [1], "x": None}
    ]
    assert shown(query, "csv").splitlines()[1] == "'=1+\x1b,-1.5,,[1],nan"
    assert shown(query, "table").splitlines()[2].split() == ["=1+\\x1b", "-1.5", "[1]", "nan"]
    assert json.loads(shown("FROM metrics", "json")) == []
    assert "nowhere" in refusal("sql", "FROM nowhere", *project.options)
    assert "read-only" in refusal("sql", "DROP VIEW entities", *project.options)


def test_users_errors_are_one_line(project):
    assert "there is no stage 'tranes'" in refusal("build", "tranes", *project.options)
    assert "exists already" in refusal("init", project.folder)
    assert "--nonsense" in refusal("build", "--nonsense")
    (project.folder / "triples.tsv").unlink()
    assert "triples.tsv does not exist" in refusal("build", *project.options)
    project.append("kgel.toml", "[broken")
    assert "kgel.toml: Expected" in refusal("build", "-p", project.file)


def test_embed_one_file_then_a_folder_of_splits(write, tmp_path):
    triples, out = np.random.default_rng(0).permutation(grid().train), tmp_path / "out"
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
        "config.json", "entities.tsv", "metrics.json", "relations.tsv",
        "split_TransE_l2_entity.npy", "split_TransE_l2_relation.npy",
    ]  # fmt: skip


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


def test_dgl_gives_our_scores_on_the_exported_graph(project, tmp_path):
    dgl = pytest.importorskip("dgl")
    project.build(target="transe")
    kgel("export", "dgl", "--out", tmp_path / "out", *project.options)
    [graph], extra = dgl.load_graphs(str(tmp_path / "out/graph.bin"))
    model = dgl.nn.TransE(*extra["relation_vectors"].shape, p=1)
    model.rel_emb.weight.data = extra["relation_vectors"]
    heads, tails = (graph.ndata["vector"][ends] for ends in graph.edges())
    ours = project.column("""
        SELECT (SELECT score FROM likely_tails(head, relation, k := 99) WHERE node = tail)
        FROM triples ORDER BY head, relation, tail
    """)
    torch.testing.assert_close(6 + model(heads, tails, graph.edata["relation"]), torch.tensor(ours))
