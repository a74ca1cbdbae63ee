"""Run Airflow as a test needs it."""

import json
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psutil
import requests

from kgel.cli.commands.airflow import set_up
from tests.projects import KGEL

IN_ONE_PROCESS = """
import json, sys
from airflow.cli.cli_parser import get_parser
for command in json.load(sys.stdin):
    arguments = get_parser().parse_args(command)
    arguments.func(arguments)
"""


def airflow(project, *commands, python=sys.executable, **variables):
    """Run several of Airflow's commands for the price of one start-up, and return their output."""
    done = subprocess.run(
        [python, "-P", "-c", IN_ONE_PROCESS],
        input=json.dumps(commands),
        text=True,
        env=set_up(project.location()) | variables,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def in_airflow(project, query):
    """Return the rows of a query on Airflow's own database."""
    with closing(sqlite3.connect(project.root / "airflow/airflow.db", timeout=60)) as db:
        return db.execute(query).fetchall()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_for(condition, seconds=400, pause=1.0):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


def family_of(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def listeners(processes):
    """Return each address and port that these processes listen on."""
    pids = {process.pid for process in processes}
    return {
        (connection.laddr.ip, connection.laddr.port)
        for connection in psutil.net_connections()
        if connection.status == "LISTEN" and connection.pid in pids
    }


@dataclass
class Server:
    """A running `kgel up`, and its REST API."""

    process: subprocess.Popen
    url: str
    password: str

    def ask(self, path, method="GET", **body):
        login = {"username": "admin", "password": self.password}
        token = requests.post(f"{self.url}/auth/token", json=login).json()["access_token"]
        headers = {"Authorization": f"Bearer {token}"}
        reply = requests.request(
            method, f"{self.url}/api/v2/{path}", headers=headers, json=body or None
        )
        assert reply.ok, reply.text
        return reply.json()

    def trigger(self, dag, **conf):
        return self.ask(f"dags/{dag}/dagRuns", "POST", logical_date=None, conf=conf)["dag_run_id"]

    def states(self, dag):
        return [run["state"] for run in self.ask(f"dags/{dag}/dagRuns")["dag_runs"]]


@contextmanager
def up(project, **options):
    """`kgel up`, which must stop cleanly and leave no process."""
    port = free_port()
    command = [*KGEL, "up", "--port", str(port), *project.options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert f"http://127.0.0.1:{port}" in process.stdout.readline()
            password = json.loads((project.root / "airflow/passwords.json").read_text())["admin"]
            assert password not in process.stdout.readline()
            yield Server(process, f"http://127.0.0.1:{port}", password)
        finally:
            family = family_of(process)
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    _, alive = psutil.wait_procs(family, 5)
    assert not [member for member in alive if member.status() != "zombie"]
