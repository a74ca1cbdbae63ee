"""A workspace of format 1 opens with all its documents."""

import json
import resource
import shutil
import tarfile

import pytest

from kgel.upgrades import format_2 as upgrade
from tests.inbox import Inbox, files_holding
from tests.projects import ROOT, Project, kgel
from warehouse import catalog
from warehouse.errors import WorkspaceError
from warehouse.store.workspace import Workspace

SHOWN = [
    "Chicago",
    "Edinburgh",
    "England",
    "Java and London",
    "Java, with a shared id",
    "London, second night",
    "It grew and grew",
    "Second 8",
    "Second 9",
]
"""The texts that format 1's views showed."""
HIDDEN = ["London, first night", "Scotland", "Venus, final", "First 8", "First 9"]
"""Format 1's views lost these to a reused file name, an empty id, a shared id and row numbers."""


@pytest.fixture
def inbox(tmp_path):
    Project.sample(tmp_path)
    with tarfile.open(ROOT / "tests/released/0.3.0-inbox.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for record in tmp_path.glob("workspace/runs/*/run.json"):
        record.write_text(record.read_text().replace("/tmp/sample", str(tmp_path)))
    return Inbox(Project(tmp_path / "kgel.toml"))


def test_every_document_and_link_moves_into_the_store(inbox):
    project = inbox.project
    inbox.drop("kept.jsonl", {"text": "Mars"}, mode="a")
    links = json.loads(kgel("sql", "FROM links", "--format", "json", *project.options).stdout)
    for link in json.loads((project.folder / "links.json").read_text()):
        assert link | {"doc_id": link["doc_id"] or "empty.jsonl:2"} in links
    assert inbox.texts() == sorted(SHOWN + HIDDEN)
    assert project.one("SELECT count(*) FROM links_history") == 12
    assert project.column("SELECT file FROM inbox_files WHERE error > ''") == ["bad.jsonl"]
    assert files_holding(project.root, "ops@example.org") == []

    # Its files are not read twice, but the good line of the one that it refused now is.
    inbox.move("empty.jsonl", "done/moved.jsonl")
    assert inbox.annotate(force=True) == sorted([*SHOWN, *HIDDEN, "Jordan", "Mars"])
    assert project.column("SELECT mention FROM links WHERE doc_id = 'given'") == ["London"]

    kgel("forget", "a1", *project.options)
    assert files_holding(project.root, "first night") == []
    project.build()
    assert project.column("SELECT DISTINCT status FROM runs") == ["succeeded"]


def test_an_upgrade_that_is_cut_short_is_taken_again(inbox, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(upgrade, "_mask_secrets", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            inbox.texts()
    assert inbox.texts() == sorted(SHOWN + HIDDEN)
    assert inbox.project.one("SELECT count(*) FROM links_history") == 12


def test_a_lost_artifact_is_named_and_its_files_are_read_again(inbox, caplog):
    [lost] = [file.parent for file in files_holding(inbox.project.root, "with a shared id")]
    shutil.rmtree(lost)
    assert "Java, with a shared id" not in inbox.texts()
    assert lost.name in caplog.text
    assert inbox.annotate() == sorted([*SHOWN, *HIDDEN, "Jordan"])


def test_the_documents_of_a_run_whose_record_is_lost_are_not_deleted(inbox):
    root = inbox.project.root
    [documents] = files_holding(root, "with a shared id")
    [end] = [
        file for file in root.glob("runs/*/endings/*") if documents.parent.name in file.read_text()
    ]
    (end.parents[1] / "run.json").unlink()
    with pytest.raises(WorkspaceError, match="has no run"):
        inbox.texts()
    assert documents.exists()


def test_force_links_again_a_document_whose_package_is_not_known(inbox):
    for file in inbox.project.root.glob("artifacts/*/inbox_files.parquet"):
        file.unlink()
    texts = inbox.annotate(force=True)
    assert inbox.project.notes("annotate")["documents_linked"] == len(texts)


def test_until_it_can_be_upgraded_the_inboxs_views_say_so(inbox):
    with catalog.connect(Workspace.open(inbox.project.root)) as db:
        assert db.sql("SELECT count(*) > 0 FROM entities").fetchall() == [(True,)]
        with pytest.raises(Exception, match="to upgrade it"):
            db.sql("FROM linked_documents").fetchall()


def test_a_prune_with_no_room_to_upgrade_keeps_every_document(inbox):
    harsh = ["prune", "--keep", "0", "--days", "0", "--yes", *inbox.project.options]
    kgel(*harsh, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert Workspace.open(inbox.project.root).format == 1
    assert inbox.texts() == sorted(SHOWN + HIDDEN)


def test_a_private_file_closes_the_upgraded_workspace(inbox):
    inbox.path("kept.jsonl").chmod(0o600)
    inbox.texts()
    assert inbox.project.root.stat().st_mode & 0o077 == 0
