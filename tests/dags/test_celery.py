"""The shipped settings for Celery, with PostgreSQL, Redis and two workers on loopback."""

import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.dags.running import family_of, free_port, listeners, up, wait_for
from tests.projects import KGEL, ROOT, Project
from tests.wiki import Wiki, serving

pytestmark = pytest.mark.slow


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for member in family_of(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(command, log, **options):
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        kill(process)


@pytest.fixture
def servers(tmp_path):
    """The variables that examples/celery.env asks for."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    postgres = free_port()
    redis = free_port()
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory())
        if user:
            shutil.chown(data, user)
        as_user = {"user": user, "cwd": data}
        subprocess.run(
            [programs / "initdb", "-D", data, "-U", "kgel", "-E", "UTF8"], check=True, **as_user
        )
        command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", postgres, "-k", data]
        started = [stack.enter_context(running(command, tmp_path / "postgres.log", **as_user))]
        command = ["redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""]
        started += [stack.enter_context(running(command, tmp_path / "redis.log", cwd=tmp_path))]
        wait_for(lambda: len(listeners(started)) == 2)
        yield {
            "KGEL_POSTGRES": f"kgel@127.0.0.1:{postgres}/postgres",
            "KGEL_REDIS": f"127.0.0.1:{redis}/0",
        }


def sourced(variables):
    script = f"source {ROOT / 'examples/celery.env'}; env -0"
    printed = subprocess.check_output(["bash", "-c", script], env=os.environ | variables, text=True)
    return dict(line.split("=", 1) for line in printed.split("\0") if line)


def is_mapping_titles(worker):
    files = [file for member in family_of(worker) for file in member.open_files()]
    return any(file.path.endswith("stages/mappings.lock") for file in files)


def test_a_run_survives_a_killed_worker_and_gpu_stages_have_their_own_queue(tmp_path, servers):
    project = Project.sample(tmp_path / "sample", ("kgel",))
    may_answer = threading.Event()
    with ExitStack() as stack:
        wiki = stack.enter_context(serving(Wiki(trouble=lambda _: may_answer.wait(300) and None)))
        project.changes += ("mapping.pages=", f"mapping.api={wiki.api}")
        server = stack.enter_context(up(project, env=sourced(servers)))

        def worker(name, queues):
            command = [*KGEL, "airflow", *project.options, "celery", "worker", "--skip-serve-logs"]
            command += ["-H", name, "-q", queues, "--pid", tmp_path / f"{name}.pid"]
            environment = sourced(servers | {"KGEL_API": server.url})
            return stack.enter_context(running(command, tmp_path / f"{name}.log", env=environment))

        workers = [worker("one", "default,gpu"), worker("two", "default,gpu")]
        wait_for(lambda: wiki.requests)
        [victim] = filter(is_mapping_titles, workers)
        assert not listeners([member for process in workers for member in family_of(process)])
        kill(victim)
        may_answer.set()
        wait_for(lambda: list(project.root.glob("reports/*.html")), 600, pause=3)

        tasks = server.ask("dags/~/dagRuns/~/taskInstances?limit=100")["task_instances"]
        assert {task["task_id"] for task in tasks if task["queue"] == "gpu"} == {
            "transe",
            "entity_vectors",
            "train_kgel",
        }
        published = "SELECT stage, artifact FROM publications ORDER BY stage"
        alone = Project(project.file, tmp_path / "alone", project.changes)
        alone.build()
        assert project.sql(published) == alone.sql(published)

    attempts = "SELECT status FROM stage_runs WHERE stage = 'mappings' ORDER BY attempt"
    assert project.column(attempts) == ["failed", "succeeded"]
    assert project.sql("SELECT decision, model FROM promotions") == [("promoted", "kgel")]
    assert not (project.root / "airflow/airflow.db").exists()
