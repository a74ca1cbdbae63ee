"""Answer the DAG factory: in Airflow's process, or as `python -m kgel.bridge` in kgel's own.

Requests and replies are JSON, so Airflow's environment needs nothing of kgel but the factory.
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


def answer(
    action: str, protocol: int, project: str | None, workspace: str | None, **call: Any
) -> dict[str, Any]:
    """Return a `value` and the files `read` and `written`; or an `error` and `is_retryable`."""
    try:
        if protocol != PROTOCOL:
            raise ProjectError("the DAG factory is of another version: run `kgel export dags`")
        given = Location(Path(project)) if project else Location.from_environment()
        location = given.refined(Location(None, Path(workspace) if workspace else None))
        if action == "outline":
            from kgel.airflow.dag_specs import outline

            return {"value": outline(location)}
        from kgel.airflow import tasks

        return vars(tasks.ACTIONS[action](tasks.Call(location, **call)))
    except Exception as error:
        if not isinstance(error, USER_ERRORS):
            log.exception("%s failed", action)
        return {"error": one_line(error), "is_retryable": is_retryable(error)}


def main() -> None:
    """The request is a line of standard input. When that closes, the task has been killed."""
    request, reply = json.loads(sys.stdin.readline()), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints goes to the log.
    log_to_standard_error()

    def die_with_the_task() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=die_with_the_task, daemon=True).start()
    with reply:
        json.dump(answer(**request), reply)


if __name__ == "__main__":
    main()
