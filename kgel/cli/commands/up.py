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
from typing import NoReturn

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
HOST = "127.0.0.1"
USER = "admin"
PASSWORD_FILE = "passwords.json"
PASSWORD_BYTES = 12
"""96 random bits, which are 16 characters to type."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STOP_SECONDS = 10
"""How long a service may take to stop before it is killed."""
POLL_SECONDS = 0.25
"""The pause between looks at the services and the runs: short enough to seem immediate."""
Services = dict[str, psutil.Popen]
"""Airflow's processes, by name."""


def run_up(location: Location, port: int) -> None:
    """Run Airflow's services until a signal comes, and log each run that ends."""
    url = f"http://{HOST}:{port}"
    environment = set_up(location)
    home = Path(environment["AIRFLOW_HOME"])
    environment |= _server_settings(home, port, url)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        services: Services = {}

        def start(name: str, *options: str) -> None:
            services[name] = stack.enter_context(_service([name, *options], environment, home))

        _claim(stack, home, port)
        login = _login(home / PASSWORD_FILE)
        log.info("starting Airflow; its logs are in %s", home)
        start("api-server")
        with lines("starting"):
            while not _is_listening(port):  # A task that starts before it would fail.
                _wait_and_check(services, home)
        start("dag-processor")
        start("scheduler", "--skip-serve-logs")  # Its log server would listen on every interface.
        stack.callback(_ignore_signals_while_stopping)
        print(f"Airflow is at {url}, until Ctrl-C.\n{login}", flush=True)
        _follow_runs(Journal(open_workspace(location)), services, home)


def _server_settings(home: Path, port: int, url: str) -> dict[str, str]:
    """Return the variables that keep Airflow on loopback, with one user who has to log in."""
    return {
        "AIRFLOW__API__HOST": HOST,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "false",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / PASSWORD_FILE),
        "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK": "false",
    }


def _claim(stack: ExitStack, home: Path, port: int) -> None:
    """Become the workspace's only `kgel up` until the stack ends, if the port is free too."""
    try:
        stack.enter_context(FileLock(home / "up.lock", timeout=0))
    except Timeout:
        raise ProjectError(f"`kgel up` is already running for {home.parent}") from None
    if _is_listening(port):
        raise ProjectError(f"port {port} is taken: choose another with --port")


def _login(file: Path) -> str:
    """Return how to log in. The password is shown only on a terminal, to keep it out of logs."""
    if not file.exists():
        file.touch(0o600)
        file.write_text(json.dumps({USER: secrets.token_urlsafe(PASSWORD_BYTES)}))
    password = json.loads(file.read_text())[USER] if sys.stdout.isatty() else f"in {file}"
    return f"Log in as {USER} with the password {password}"


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _wait_and_check(services: Services, home: Path) -> None:
    """Pause, and then raise if a service has stopped."""
    time.sleep(POLL_SECONDS)
    for name, process in services.items():
        if process.poll() is not None:
            raise ChildProcessError(f"Airflow's {name} has stopped: see {home / name}.log")


def _follow_runs(journal: Journal, services: Services, home: Path) -> NoReturn:
    """Log each run as it ends, for as long as every service lives."""
    seen_version = journal.version
    seen_until = now()
    while True:
        _wait_and_check(services, home)
        version = journal.version
        if version == seen_version:
            continue
        seen_version = version
        new_ends = [end for end in journal.ends() if end.at > seen_until]
        for end in new_ends:
            seen_until = end.at
            if outcome := _outcome(end):
                log.info("run %s: %s", end.run_id, outcome)


def _outcome(end: RunEnd) -> str | None:
    """Return a run's error or what it published, or None if there is neither."""
    dags = ", ".join(dict.fromkeys(stage["dag"] for stage in end.published.values()))
    if end.error or not dags:
        return end.error
    return f"finished {dags}, as an experiment" if end.is_experiment else f"published {dags}"


def _ignore_signals_while_stopping() -> None:
    log.info("stopping Airflow; a task at work is tried again at the next start")
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def _service(command: list[str], environment: dict[str, str], home: Path) -> Iterator[psutil.Popen]:
    """Run one of Airflow's services for the length of the block."""
    with (home / f"{command[0]}.log").open("ab") as log_file:
        process = psutil.Popen(
            [*AIRFLOW, *command],
            env=environment,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
        )
    try:
        yield process
    finally:
        _stop(process)


def _stop(service: psutil.Popen) -> None:
    """Stop a service and every process that it started: politely, and then by force."""
    alive: list[psutil.Process] = [service]
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(psutil.Error):
            alive += service.children(recursive=True)
        for process in alive:
            with suppress(psutil.Error):
                process.send_signal(number)
        _, alive = psutil.wait_procs(alive, STOP_SECONDS)
    with suppress(ProcessLookupError):  # The orphans of a service that died by itself.
        os.killpg(service.pid, signal.SIGKILL)
