"""The settings that map a table's columns reach every reader, and splits do not leak."""

import json

import numpy as np
import pytest

from etl.errors import InputError
from kgel.cli.commands.embed import run_embed
from kgel.cli.commands.map import run_map
from kgel.config.location import Location
from kgel.errors import ProjectError
from tests.graphs import grid
from tests.projects import Project

QUICK = ("transe.dim=8", "transe.epochs=5")
OTHER_WORDS = """
[knowledge_base.tables]
entities.columns = { entity = "Code", name = "Term", types = "Class", description = "Gloss" }
aliases.columns = { alias = "Word", entity = "Code", count = "Uses" }

[graph.tables.ownership]
columns = { head = "Owner", relation = "How", tail = "Owned" }
"""


def set_header(path, header):
    rows = path.read_text().partition("\n")[2]
    path.write_text(f"{header}\n{rows}")


def test_headers_in_other_words_build_the_same_once_they_are_mapped(tmp_path):
    project = Project.company(tmp_path)
    queries = [
        f"SELECT * EXCLUDE (run_id) FROM {view} ORDER BY ALL"
        for view in ("entities", "aliases", "triples")
    ]
    project.build(target="graph")
    expected = [project.sql(query) for query in queries]

    set_header(tmp_path / "company/entities.csv", "Code,Term,Class,Gloss")
    set_header(tmp_path / "company/aliases.csv", "Word,Code,Uses")
    set_header(tmp_path / "company/triples.csv", "Owner,How,Owned")
    with pytest.raises(InputError, match=r"'Code', 'Term'.*knowledge_base\.tables\.entities"):
        project.build(target="knowledge_base")
    with pytest.raises(InputError, match=r"'Owner', 'How'.*graph\.tables\.ownership\.columns"):
        project.build(target="import_ownership")
    project.append("company.toml", OTHER_WORDS)
    assert {"knowledge_base", "import_ownership"} <= project.build(target="graph")
    assert [project.sql(query) for query in queries] == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("graph.tables.nope.header=false", "tables names .'nope'., which graph.sources lacks"),
        ("mapping.table.headers=false", "mapping.table.headers: no such setting"),
        ("mapping.table.columns.title=0", "columns count from 1"),
        ("mapping.table.separator=ab", "separator must be one character"),
    ],
)
def test_bad_table_settings_are_refused(project, change, cause):
    with pytest.raises(ProjectError, match=cause):
        project.load(change)


def test_map_takes_the_columns_of_its_file(write, capsys):
    location = Location(overrides=('mapping.table.columns={title="Seite", qid="Objekt"}',))
    run_map(location, ["Cork"], {"file": write("a.csv", "Objekt,Seite\nQ1,Cork\n")}, False)
    assert capsys.readouterr().out == "Cork\tQ1\n"


def embed(graph, out, *overrides):
    """Run `kgel embed`, and return how many triples it trained on and its MRR."""
    run_embed(Location(overrides=QUICK + overrides), graph, out)
    metrics = json.loads((out / "metrics.json").read_text())
    return metrics["triples_trained"], metrics["mrr"]


def test_embed_learns_no_test_triple_and_takes_the_columns_of_its_files(write, tmp_path, caplog):
    triples = np.random.default_rng(0).permutation(grid().train)
    rows = [f"e{head},r{relation},e{tail}\n" for head, relation, tail in triples]
    splits = {"train": rows[100:], "valid": rows[50:100], "test": rows[:50]}
    leaks = {"train": rows[100:] + rows[:100], "valid": rows[50:100] + rows[:5], "test": rows[:50]}
    nodes = "".join(f"{number}\te{number}\n" for number in range(grid().entities))
    for folder, parts in (("clean", splits), ("leaky", leaks)):
        write(f"{folder}/entities.tsv", nodes)
        for name, part in parts.items():
            write(f"{folder}/{name}.csv", "".join(["a,b,c\n", *part]))
    columns = 'table.columns={head="a", relation="b", tail="c"}'

    clean = embed(tmp_path / "clean", tmp_path / "out", columns)
    assert (tmp_path / "out/entities.tsv").read_text() == nodes
    assert "test triples too" not in caplog.text
    assert embed(tmp_path / "leaky", tmp_path / "out", columns) == clean
    assert "100 training triples are test or validation triples too" in caplog.text
    assert "5 validation triples are test triples too" in caplog.text

    write("leaky/test.csv", "".join(["a,b,c\n", *rows]))
    with pytest.raises(InputError, match="leaky: every training triple is also a test"):
        embed(tmp_path / "leaky", tmp_path / "out", columns)
