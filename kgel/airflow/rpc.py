"""The task RPC: answer the DAG factory, in Airflow's process or in one of kgel's own.

Requests and replies are JSON, so Airflow's environment needs nothing of kgel but the factory. Where
it lacks kgel, the factory runs `python -m kgel.airflow.rpc` for each request.
"""

import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from kgel.config.location import Location
from kgel.errors import USER_ERRORS, ProjectError, is_retryable, one_line
from kgel.progress import log_to_standard_error

log = logging.getLogger("kgel")
PROTOCOL = 2
"""The version of requests and replies. It must equal the factory's, which may be an old copy."""


def handle(
    action: str, protocol: int, project: str | None, workspace: str | None, **call: Any
) -> dict[str, Any]:
    """Carry out a request, whose other arguments are the fields of a `Call`.

    Return the fields of a `Reply`, or else an `error` and whether it `is_retryable`.
    """
    try:
        if protocol != PROTOCOL:
            raise ProjectError("the DAG factory is of another version: run `kgel export dags`")
        location = Location(Path(project)) if project else Location.from_environment()
        location = location.refined(Location(workspace=Path(workspace) if workspace else None))
        if action == "dag_specs":
            from kgel.airflow.dag_specs import dag_specs

            return {"value": dag_specs(location)}
        from kgel.airflow.calls import Call
        from kgel.airflow.tasks import ACTIONS

        return vars(ACTIONS[action](Call(location, **call)))
    except Exception as error:
        if not isinstance(error, USER_ERRORS):
            log.exception("%s failed", action)
        return {"error": one_line(error), "is_retryable": is_retryable(error)}


def main() -> None:
    """Read a request from one line of standard input, and write the reply to standard output."""
    request = json.loads(sys.stdin.readline())
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints goes to the log.
    log_to_standard_error()
    threading.Thread(target=_die_with_the_task, daemon=True).start()
    with replies:
        json.dump(handle(**request), replies)


def _die_with_the_task() -> None:
    """Wait until standard input closes, which means that the task was killed, and die too."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
