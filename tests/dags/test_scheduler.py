"""The three DAGs under a real scheduler on loopback."""

import os
import signal
import socket
import subprocess
import time

import pytest

from kgel.commands.airflow import AIRFLOW, set_up
from tests.projects import kgel


@pytest.mark.slow
def test_one_run_passes_through_the_assets_from_cron_to_metrics(project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = set_up(project.location()) | {
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
    }
    kgel("airflow", *project.options, "dags", "reserialize")
    with (tmp_path / "airflow.log").open("w") as log:
        options = {"env": environment, "stdout": log, "stderr": log, "start_new_session": True}
        parts = (["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"])
        services = [subprocess.Popen([*AIRFLOW, *part], **options) for part in parts]
    try:
        kgel("airflow", *project.options, "dags", "unpause", "kgel_graph")
        deadline = time.monotonic() + 600
        while not project.one("SELECT count(*) FROM metrics"):
            assert time.monotonic() < deadline
            assert not project.sql("SELECT error FROM stage_runs WHERE status = 'failed'")
            time.sleep(3)
    finally:
        for service in services:
            os.killpg(service.pid, signal.SIGKILL)
            service.wait()
    assert project.sql("SELECT kind, status FROM runs") == [("dag", "succeeded")]
    assert project.one("SELECT count(DISTINCT dag_id) FROM stage_runs") == 3
