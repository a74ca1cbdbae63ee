"""`kgel airflow`: Airflow's command line, with its home inside the project's workspace."""

import logging
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import NoReturn

from filelock import FileLock

from kgel.config.loading import load_project
from kgel.config.location import Location, cache_folder
from kgel.errors import ProjectError
from kgel.opening import open_workspace
from kgel.progress import lines
from warehouse.store.files import digest
from warehouse.store.workspace import Workspace

log = logging.getLogger("kgel")
AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
"""The command for Airflow. With -P, a folder `etl` or `dags` of the user's hides nothing."""
DATABASE = "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"
"""The variable that tells Airflow the URL of its database."""
LOG_FORMAT = "%(asctime)s\t%(levelname)s\t%(name)s\t%(message)s"
"""How Airflow is told to log, so that its lines can be split whatever its own default is."""
LINK_DIGITS = 20
"""The hex digits of the hash that names a link to a folder."""


def become_airflow(location: Location, arguments: list[str]) -> NoReturn:
    """Replace this process by Airflow's command line."""
    if arguments[:2] == ["tasks", "test"]:
        command = [sys.executable, "-P", "-m", "dags.trial", *arguments]
        os.execve(sys.executable, command, _set_up_trial(location))
    os.execve(sys.executable, [*AIRFLOW, *(arguments or ["--help"])], set_up(location))


def set_up(location: Location) -> dict[str, str]:
    """Return the environment for Airflow. The first call makes its database.

    Airflow's own variable for a database is ignored: it may name that of another Airflow.
    """
    environment = _environment(location)
    home = Path(environment["AIRFLOW_HOME"])
    if url := os.environ.get("KGEL_AIRFLOW_DATABASE"):
        environment[DATABASE] = url
        _migrate(environment, digest(url))
    else:
        file = home / "airflow.db"
        environment[DATABASE] = _sqlite(file)
        _migrate(environment, "", file)
    return environment


def _set_up_trial(location: Location) -> dict[str, str]:
    """Return an environment with a new, empty database, which no scheduler can see."""
    environment = _environment(location)
    empty = Path(environment["AIRFLOW_HOME"]) / "empty.db"
    _migrate(environment | {DATABASE: _sqlite(empty)}, "-empty", empty)
    folder = Path(tempfile.mkdtemp(prefix="kgel-trial-"))
    with closing(sqlite3.connect(empty)) as source, closing(sqlite3.connect(folder / "db")) as copy:
        source.backup(copy)
    return environment | {DATABASE: _sqlite(folder / "db"), "KGEL_TRIAL_FOLDER": str(folder)}


def _sqlite(file: Path) -> str:
    """Return a database's URL. A `?` would end its path, so such a folder is reached by a link."""
    if "?" not in str(file):
        return f"sqlite:///{file}"
    link = cache_folder() / f"airflow-{digest(str(file.parent))[:LINK_DIGITS]}"
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(file.parent)
    return f"sqlite:///{link / file.name}"


def _migrate(environment: dict[str, str], name: str, file: Path | None = None) -> None:
    """Create or migrate the environment's database, once for each `name` and version of Airflow.

    If the database is a `file`, it is also made anew when that has been deleted.
    """
    home = Path(environment["AIRFLOW_HOME"])
    done = home / f"migrated-{version('apache-airflow')}{name}"
    with FileLock(home / "migrate.lock"):
        if not done.exists() or (file and not file.exists()):
            log.info("setting up Airflow in %s", home)
            done.unlink(missing_ok=True)
            with lines("setting up"):
                run_logged([*AIRFLOW, "db", "migrate"], environment, home / "migrate.log")
            done.touch()


def _environment(location: Location) -> dict[str, str]:
    """Make Airflow's home, and return the user's environment with the variables that it needs."""
    project = load_project(location)
    Workspace.claim(project.workspace, project.name)
    home = open_workspace(location).root / "airflow"
    home.mkdir(exist_ok=True)
    home.chmod(0o700)  # It holds passwords and keys, and analysts read the workspace.
    defaults = {
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.25",  # Each task waits for a turn.
        "AIRFLOW__API__HOST": "127.0.0.1",
    }
    fixed = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(files("dags")),
        # Airflow writes absolute paths into its own file, and a workspace may be moved.
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(home / "plugins"),
        "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(home / "logs"),
        "AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY": str(home / "logs/parsing"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    return defaults | dict(os.environ) | fixed | location.as_environment()


def run_logged(command: list[str], environment: dict[str, str], file: Path) -> None:
    """Send Airflow's output to `file`, and pass on kgel's own messages from it."""
    environment = environment | {"AIRFLOW__LOGGING__LOG_FORMAT": LOG_FORMAT}
    with (
        file.open("wb") as output,
        subprocess.Popen(command, env=environment, stdout=PIPE, stderr=STDOUT) as process,
    ):
        for line in process.stdout or ():
            output.write(line)
            match line.decode(errors="replace").split("\t", LOG_FORMAT.count("\t")):
                case [_time, _level, "kgel", message]:
                    log.info("%s", message.rstrip())
    if process.returncode:
        module_and_arguments = " ".join(command[command.index("-m") + 1 :])
        raise ProjectError(f"`{module_and_arguments}` failed: see {file}")
