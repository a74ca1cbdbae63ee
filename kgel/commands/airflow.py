"""`kgel airflow`: Airflow's command line, with its home inside the project's workspace."""

import logging
import os
import re
import subprocess
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock

from kgel.errors import ProjectError
from kgel.location import Location
from kgel.progress import lines
from kgel.project import load_project
from warehouse.files import digest
from warehouse.workspace import Workspace

log = logging.getLogger("kgel")
AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
"""With -P, a folder `etl` or `dags` of the user's hides nothing."""
_OUR_MESSAGE = re.compile(r"\] (.*?) +\[kgel\]")


def become_airflow(location: Location, arguments: list[str]) -> NoReturn:
    os.execve(sys.executable, [*AIRFLOW, *(arguments or ["--help"])], set_up(location))


def set_up(location: Location) -> dict[str, str]:
    """The environment for Airflow. The first call makes its database.

    Airflow's own variable for a database is ignored: it may name that of another Airflow.
    """
    project = load_project(location)
    Workspace.claim(project.workspace, project.name)
    home = location.open().root / "airflow"
    own_database = f"sqlite:///{home / 'airflow.db'}"
    database = os.environ.get("KGEL_AIRFLOW_DATABASE") or own_database
    defaults = {
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.25",  # Each task waits for a turn.
        "AIRFLOW__API__HOST": "127.0.0.1",
    }
    ours = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(files("dags")),
        # Airflow writes absolute paths into its own file, and a workspace may be moved.
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(home / "plugins"),
        "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(home / "logs"),
        "AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY": str(home / "logs/parsing"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    environment = defaults | dict(os.environ) | ours | location.as_environment()

    home.mkdir(exist_ok=True)
    home.chmod(0o700)  # It holds passwords and keys, and analysts read the workspace.
    is_own = database == own_database
    migrated = home / f"migrated-{version('apache-airflow')}{'' if is_own else digest(database)}"
    with FileLock(home / "migrate.lock"):
        if not migrated.exists() or (is_own and not (home / "airflow.db").exists()):
            log.info("setting up Airflow in %s", home)
            with lines("setting up"):
                run_logged([*AIRFLOW, "db", "migrate"], environment, home / "migrate.log")
            migrated.touch()
    return environment


def run_logged(command: list[str], environment: dict[str, str], file: Path) -> None:
    """Send Airflow's output to `file`, and pass on kgel's own messages from it."""
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with file.open("wb") as output, subprocess.Popen(command, env=environment, **pipes) as process:
        for line in process.stdout or ():
            output.write(line)
            if ours := _OUR_MESSAGE.search(line.decode(errors="replace")):
                log.info("%s", ours[1])
    if process.returncode:
        raise ProjectError(f"`{' '.join(command[3:])}` failed: see {file}")
