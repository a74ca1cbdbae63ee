"""`kgel up`: Airflow's scheduler, DAG processor and web UI, on loopback only."""

import json
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from kgel.cli.commands.airflow import AIRFLOW, set_up
from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.opening import open_workspace
from kgel.progress import lines
from warehouse.runs.events import RunEnd, now
from warehouse.runs.journal import Journal

log = logging.getLogger("kgel")
HOST, USER = "127.0.0.1", "admin"
SERVICES = (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"])
"""They stop in the reverse order. Airflow's log server would listen on every interface."""
PATIENCE_SECONDS = 10


def run_up(location: Location, port: int) -> None:
    environment = set_up(location)
    home, url = Path(environment["AIRFLOW_HOME"]), f"http://{HOST}:{port}"
    environment |= {
        "AIRFLOW__API__HOST": HOST,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "false",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
        "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK": "false",
    }
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        _take_place(stack, home, port)
        login = _login(home / "passwords.json")
        log.info("starting Airflow; its logs are in %s", home)
        api, *others = SERVICES
        running = {api[0]: stack.enter_context(_service(api, environment, home))}
        with lines("starting"):
            while not _is_listening(port):  # A task that starts before it would fail.
                _watch(running, home)
        running |= {o[0]: stack.enter_context(_service(o, environment, home)) for o in others}
        stack.callback(_stop_heeding_signals)
        print(f"Airflow is at {url}, until Ctrl-C.\n{login}", flush=True)
        for endings in _news(Journal(open_workspace(location))):
            for ending in endings:
                if outcome := _outcome(ending):
                    log.info("run %s: %s", ending.run_id, outcome)
            _watch(running, home)


def _outcome(ending: RunEnd) -> str | None:
    dags = ", ".join(dict.fromkeys(entry["dag"] for entry in ending.published.values()))
    if ending.error or not dags:
        return ending.error
    return f"finished {dags}, as an experiment" if ending.is_experiment else f"published {dags}"


def _take_place(stack: ExitStack, home: Path, port: int) -> None:
    try:
        stack.enter_context(FileLock(home / "up.lock", timeout=0))
    except Timeout:
        raise ProjectError(f"`kgel up` is already running for {home.parent}") from None
    if _is_listening(port):
        raise ProjectError(f"port {port} is taken: choose another with --port")


def _login(file: Path) -> str:
    """The password is shown only on a terminal, and so stays out of a service's log."""
    if not file.exists():
        file.touch(0o600)
        file.write_text(json.dumps({USER: secrets.token_urlsafe(12)}))
    password = json.loads(file.read_text())[USER] if sys.stdout.isatty() else f"in {file}"
    return f"Log in as {USER} with the password {password}"


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _watch(running: dict[str, psutil.Popen], home: Path) -> None:
    time.sleep(0.25)
    for name, process in running.items():
        if process.poll() is not None:
            raise ChildProcessError(f"Airflow's {name} has stopped: see {home / name}.log")


def _news(records: Journal) -> Iterator[list[RunEnd]]:
    """Without end: what has ended since the last look."""
    version, since = records.version, now()
    while True:
        has_changed = version != (version := records.version)
        endings = [one for one in records.endings() if one.at > since] if has_changed else []
        since = endings[-1].at if endings else since
        yield endings


def _stop_heeding_signals() -> None:
    log.info("stopping Airflow; a task at work is tried again at the next start")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def _service(command: list[str], environment: dict[str, str], home: Path) -> Iterator[psutil.Popen]:
    """It ends with the block, and so does every process that it started."""
    with (home / f"{command[0]}.log").open("ab") as file:
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        process = psutil.Popen(
            [*AIRFLOW, *command], env=environment, start_new_session=True, **streams
        )
    try:
        yield process
    finally:
        family: list[psutil.Process] = [process]
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(psutil.Error):
                family += process.children(recursive=True)
            for member in family:
                with suppress(psutil.Error):
                    member.send_signal(number)
            _, family = psutil.wait_procs(family, PATIENCE_SECONDS)
        with suppress(ProcessLookupError):  # The orphans of a service that died by itself.
            os.killpg(process.pid, signal.SIGKILL)
