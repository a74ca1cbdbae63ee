"""Passwords, private files and rare words stay where they were."""

import base64
import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgel.airflow import tasks
from kgel.secrets import masked_text, masked_urls
from tests.inbox import Inbox, files_holding
from tests.projects import Project, kgel
from tests.wiki import Wiki, serving

CONTACT = "operator@example.org"


def with_password(project, url, source="api"):
    url = url.replace("//", "//bob:hunter%402@")
    project.changes += ("mapping.pages=", f"mapping.{source}={url}", f"mapping.contact={CONTACT}")


@pytest.mark.parametrize("source", ["api", "site"])
@pytest.mark.parametrize("trouble", [None, (403, {}, ""), (500, {"Retry-After": "0"}, "")])
@pytest.mark.slow
def test_a_password_and_a_contact_reach_the_server_and_nothing_else(tmp_path, source, trouble):
    project = Project.sample(tmp_path / "sample", ("prior",))
    with serving(Wiki(trouble=lambda _: trouble)) as wiki:
        with_password(project, wiki.api if source == "api" else wiki.url, source)
        status = {403: 2, 500: 1}[trouble[0]] if trouble else 0
        done = kgel("build", "mappings", *project.build_options, status=status)
    sent = wiki.requests[0].headers
    assert base64.b64decode(sent["Authorization"].split()[1]) == b"bob:hunter@2"
    assert CONTACT in sent["User-Agent"]

    kgel("report", project.one("SELECT run_id FROM runs"), *project.options)
    recorded = str(project.sql("FROM runs") + project.sql("FROM stage_runs"))
    for secret in ("hunter", CONTACT):
        assert secret not in done.stdout + done.stderr + recorded
        assert files_holding(project.root, secret) == []


def test_a_dags_later_tasks_still_have_the_secrets(project):
    with serving(Wiki()) as wiki:
        with_password(project, wiki.api)
        run_id = tasks.start(tasks.Call(project.location(), "graph")).value
        corpora = [f"corpus_{name}" for name in ("train", "validation", "test")]
        for stage in (*corpora, "knowledge_base", "titles", "mappings"):
            tasks.execute(tasks.Call(project.location(), "graph", run_id, stage))
    sent = wiki.requests[0].headers
    assert base64.b64decode(sent["Authorization"].split()[1]) == b"bob:hunter@2"
    assert CONTACT in sent["User-Agent"]


@given(st.text("ab:/@#?%", max_size=6))
def test_any_password_is_masked_and_a_url_without_one_is_left_alone(password):
    assert masked_text(f"see 'http://bob:x{password}@host/w'") == "see 'http://***@host/w'"
    assert masked_urls([f"http://bob:a b{password}@host/w"]) == ["http://***@host/w"]
    assert masked_text(f"http://host:80/{password}") == f"http://host:80/{password}"


@pytest.mark.parametrize(
    ("name", "mode", "allowed"),
    [
        ("inbox/a.txt", 0o644, 0o755),
        ("inbox/a.txt", 0o640, 0o750),
        ("inbox/a.txt", 0o600, 0o700),
        ("inbox", 0o700, 0o700),
        ("train.jsonl", 0o600, 0o700),
    ],
)
@pytest.mark.slow
def test_the_workspace_is_no_more_readable_than_what_it_has_read(tmp_path, name, mode, allowed):
    umask = os.umask(0o022)
    try:
        inbox = Inbox.of_sample(tmp_path / "sample")
        inbox.drop("a.txt", "Xyzzy is in London")
        (inbox.project.folder / name).chmod(mode)
        inbox.project.build()
        inbox.annotate()
        kgel("export", "warehouse", "--out", tmp_path / "copy.duckdb", *inbox.project.options)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(inbox.project.root.stat().st_mode) == allowed
    [stored] = files_holding(inbox.project.root, "Xyzzy")
    for file in (stored, tmp_path / "copy.duckdb"):
        assert file.stat().st_mode & 0o044 == allowed & 0o044


@pytest.mark.slow
def test_an_exported_model_holds_no_rare_word_of_its_training_texts(tmp_path):
    models = ("kgel", "best", "rsvn")
    project = Project.sample(tmp_path / "sample", models)
    text = "London: the password is xyzzy, I repeat, Xyzzy."
    mentions = '[{"start": 0, "end": 6, "entity": "London"}]'
    project.append("train.jsonl", f'{{"text": "{text}", "mentions": {mentions}}}\n' * 3)
    project.build("models.rsvn.epochs=1")
    for model in models:
        kgel("export", "model", "--model", model, "--out", tmp_path / model, *project.options)
        assert files_holding(tmp_path / model, "wickets")
        assert files_holding(tmp_path / model, "yzzy") == []
