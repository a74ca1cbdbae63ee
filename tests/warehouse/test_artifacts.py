"""Artifacts, the cache of hashes, and what a workspace refuses."""

import os

import pytest

from warehouse.errors import WorkspaceError
from warehouse.schema import interim
from warehouse.store import files
from warehouse.store.artifacts import Draft
from warehouse.store.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace.claim(tmp_path / "workspace", "test")


def publish(workspace, titles):
    draft = Draft(workspace.work / "draft")
    draft.write(interim.TITLES, {"title": titles}, known=True, has_alias=False, is_id=False)
    return draft.publish(workspace)


def test_an_artifact_is_sorted_and_named_by_its_content(workspace):
    first = publish(workspace, ["b", "a"])
    assert first.read(interim.TITLES)["title"].to_pylist() == ["a", "b"]
    assert publish(workspace, ["a", "b"]) == first
    assert publish(workspace, ["a", "c"]) != first


@pytest.mark.parametrize("titles", [["a", "a"], ["a", None]])
def test_a_broken_key_is_never_written(workspace, titles):
    with pytest.raises(ValueError, match="key"):
        publish(workspace, titles)
    assert not workspace.artifacts.exists()


def test_a_damaged_artifact_is_noticed_and_replaced(workspace):
    artifact = publish(workspace, ["a"])
    file = artifact.file(interim.TITLES)
    file.chmod(0o644)
    file.write_bytes(file.read_bytes()[::-1])
    assert not artifact.is_intact(workspace)
    assert publish(workspace, ["a"]).is_intact(workspace)


def test_a_big_file_is_hashed_again_only_when_it_changes(write, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "SETTLED_SECONDS", -1)
    path = write("big", b"a" * files.MIN_CACHED_BYTES)
    cache = tmp_path / "hashes.sqlite"
    before = files.file_hash(path, cache)
    stat = path.stat()
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", None)
        assert files.file_hash(path, cache) == before
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_bytes(b"b" * files.MIN_CACHED_BYTES)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert files.file_hash(path, cache) != before


def test_a_workspace_refuses_another_project_a_newer_format_and_a_folder_in_use(workspace, write):
    with pytest.raises(WorkspaceError, match="belongs to the project 'test'"):
        Workspace.claim(workspace.root, "other")
    with pytest.raises(WorkspaceError, match="has other files in it"):
        Workspace.claim(write("mine/notes.txt", "").parent, "test")
    write("workspace/workspace.json", '{"format": 99, "project": "test"}')
    with pytest.raises(WorkspaceError, match="format 99"):
        Workspace.open(workspace.root)
