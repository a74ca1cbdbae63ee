"""Build a kgel project's DAGs: a task for each stage, and assets between the DAGs.

This file needs only Airflow, so a copy of it works where kgel is not installed. It asks kgel what
the tasks are, and has kgel run them, through `kgel.airflow.rpc`.
"""

import json
import logging
import os
import signal
import subprocess
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any

from airflow.sdk import DAG, Asset, BaseOperator, Param
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

log = logging.getLogger("kgel")
Json = dict[str, Any]
PROTOCOL = 2
"""The version of requests and replies. kgel refuses a copy of this file that has another."""
TRIAL_RUN_PREFIX = "__airflow_temporary_run_"
"""How `airflow tasks test` names the DAG run that it makes."""
RETRIES = {"retries": 3, "retry_delay": timedelta(seconds=15), "retry_exponential_backoff": 4}
"""For a retryable fault: tries after 15 seconds, one minute and four minutes."""
START_DATE = datetime(2025, 1, 1, tzinfo=UTC)
"""Any day in the past will do, since no DAG catches up."""
LAST_LINES_SECONDS = 5
"""How long to wait for the log of a process that has ended. A child of it may hold the pipe."""
trial_replies: list[Json] = []
"""What kgel answered the trials in this process, since Airflow's exit status does not say."""


def project_dags(
    file: str | Path | None = None,
    *,
    prefix: str = "kgel",
    schedule: Any = ...,
    python: str | Path | None = None,
    workspace: str | Path | None = None,
    gpu_queue: str | None = None,
    default_args: Mapping[str, Any] = {},
    **dag_arguments: Any,
) -> dict[str, DAG]:
    """Return a project's DAGs by id. Without `file`, it is the one that $KGEL_PROJECT names.

    `schedule` replaces the project's for the first DAG. `python` is the interpreter that has kgel;
    left out, it is Airflow's own. Other arguments go to each `DAG`.
    """
    client = Client(_as_text(file), _as_text(workspace), _as_text(python))
    dags = {}
    for spec in client.request("dag_specs")["value"]:
        arguments = {
            "description": spec["description"],
            "doc_md": spec["doc"],
            "schedule": _schedule(spec, prefix, schedule),
            "start_date": START_DATE,
            "catchup": False,
            "max_active_runs": 1,
            "default_args": {**RETRIES, **default_args},
            "params": _params(is_first=not spec["after"]),
            "tags": {"kgel", prefix},
            **dag_arguments,
        }
        if spec["after"]:  # An event that is sent to a paused DAG is lost.
            arguments["is_paused_upon_creation"] = False
        callbacks = arguments.get("on_failure_callback") or []
        if not isinstance(callbacks, list):
            callbacks = [callbacks]
        arguments["on_failure_callback"] = [partial(_abandon, client, spec["name"]), *callbacks]
        with DAG(f"{prefix}_{spec['name']}", **arguments) as dag:
            _add_tasks(dag, client, spec, gpu_queue)
        dags[dag.dag_id] = dag
    return dags


@dataclass(frozen=True)
class Client:
    """Sends requests about one project to kgel: in this process, or else to `python`."""

    project: str | None
    workspace: str | None
    python: str | None

    def request(self, action: str, **call: Any) -> Json:
        """Return kgel's reply. An error fails the task, with no retry unless it is retryable."""
        location = {"project": self.project, "workspace": self.workspace}
        request = {"action": action, "protocol": PROTOCOL, **location, **call}
        if self.python:
            reply = _request_in_subprocess(self.python, request)
        else:
            from kgel.airflow.rpc import handle

            reply = handle(**request)
        if call.get("is_trial"):
            trial_replies.append(reply)
        if "error" in reply:
            error_class = AirflowException if reply["is_retryable"] else AirflowFailException
            raise error_class(reply["error"])
        return reply


class KgelOperator(BaseOperator):
    """A task that has kgel carry out one `action`, with the arguments in `call`.

    `run` is the id that the task `start` returned, and `part` the index of a mapped task.
    """

    template_fields = ("run", "part")
    custom_operator_name = "kgel"

    def __init__(
        self,
        *,
        client: Client,
        action: str,
        call: Json,
        run: Any = None,
        part: Any = None,
        **operator_arguments: Any,
    ) -> None:
        super().__init__(**operator_arguments)
        self.client = client
        self.action = action
        self.call = call
        self.run = run
        self.part = part
        self.reply: Json = {}
        self.has_stopped = False

    def execute(self, context: Any) -> Any:
        """Send the request, and return the reply's value. `publish` also starts the next DAG."""
        params = context["params"]
        instance = context["ti"]
        is_trial = os.environ.get("AIRFLOW_TEST_MODE") == "True"  # Set by `tasks test` alone.
        if instance.run_id.startswith(TRIAL_RUN_PREFIX) and not is_trial:
            raise AirflowSkipException("a scheduler that shares a trial's database has taken it up")
        call = {
            "run_id": _triggering_run(context) if self.action == "start" else self.run,
            "part": self.part,
            "is_trial": is_trial,
            "force": params["force"],
            "overrides": params["set"] or [],
            "publish": params["publish"],
            "from_run": params.get("from_run"),
            "airflow_ids": {
                "dag_id": instance.dag_id,
                "dag_run_id": instance.run_id,
                "task_id": instance.task_id,
            },
        }
        try:
            self.reply = self.client.request(self.action, **call, **self.call)
        finally:
            self.has_stopped = True
        if is_trial:
            context["task"].outlets = []
        elif self.action == "publish":
            context["outlet_events"][_asset_of(instance.dag_id)].extra = {"run_id": self.run}
        return self.reply["value"]

    def on_kill(self) -> None:
        """Die of SIGTERM, which Airflow would only note. A stage is safe to kill at any point.

        Airflow also calls this after a timeout, when the work has stopped already.
        """
        if not self.has_stopped:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """Return the paths that the task read and wrote. The OpenLineage provider calls this."""
        from airflow.providers.openlineage.extractors import OperatorLineage
        from openlineage.client.event_v2 import Dataset

        def datasets(field: str) -> list[Any]:
            return [Dataset("file", path) for path in dict.fromkeys(self.reply.get(field, ()))]

        return OperatorLineage(inputs=datasets("read"), outputs=datasets("written"))


def _as_text(path: str | Path | None) -> str | None:
    return str(path) if path else None


def _schedule(spec: Json, prefix: str, override: Any) -> Any:
    """Return what starts a DAG: the one before it, or else the time. `...` is no override."""
    if spec["after"]:
        return [_asset_of(f"{prefix}_{spec['after']}")]
    return override if override is not ... and spec["is_in_main_chain"] else spec["schedule"]


def _add_tasks(dag: DAG, client: Client, spec: Json, gpu_queue: str | None) -> None:
    operators: dict[str, Any] = {}
    for task in spec["tasks"]:
        arguments: Json = {
            "task_id": task["id"],
            "doc_md": task["doc"],
            "client": client,
            "action": task["action"],
            "call": {"dag": spec["name"], "stage": task["stage"]},
            "run": operators["start"].output if operators else None,
            "outlets": [_asset_of(dag.dag_id)] if task["action"] == "publish" else [],
        }
        if gpu_queue and task["gpu"]:
            arguments["queue"] = gpu_queue
        if "execution_timeout" not in dag.default_args:
            arguments["execution_timeout"] = timedelta(hours=task["hours"])
        if task["for_each"]:
            parts = operators[task["for_each"]].output
            operators[task["id"]] = KgelOperator.partial(**arguments).expand(part=parts)
        else:
            operators[task["id"]] = KgelOperator(**arguments)
        operators[task["id"]].set_upstream([operators[name] for name in task["after"]])


def _params(is_first: bool) -> Json:
    """Return the fields of the form that triggers a DAG by hand."""
    params = {
        "force": Param(
            False,
            type="boolean",
            title="Rebuild every stage",
            description="Of this DAG, even if nothing that it reads has changed.",
        ),
        "set": Param(
            [],
            type=["array", "null"],
            items={"type": "string", "pattern": "^[^=]+="},
            title="Changes to the settings",
            description="For this run alone, one on each line, such as transe.dim=100.",
        ),
        "publish": Param(
            False,
            type="boolean",
            title="Publish with these changes",
            description="Otherwise, changes to a model or its inputs make the run an experiment.",
        ),
    }
    if not is_first:
        params["from_run"] = Param(
            None,
            type=["string", "null"],
            pattern="^[0-9]{8}-[0-9]{6}-[0-9a-f]{6}$",
            title="Take the inputs from this run",
            description="A run_id of the warehouse. Left empty, what was last published.",
        )
    return params


def _asset_of(dag_id: str) -> Asset:
    """Return the asset that says a DAG has published. It has no path, so a workspace may move."""
    return Asset(f"{dag_id}.published")


def _triggering_run(context: Any) -> str | None:
    """Return the run whose publishing set off this DAG run: the newest, if several did."""
    events = [event for group in context["triggering_asset_events"].values() for event in group]
    run_id = max(events, key=lambda event: event.timestamp).extra.get("run_id") if events else None
    return run_id if isinstance(run_id, str) else None


def _abandon(client: Client, dag: str, context: Any) -> None:
    """Tell kgel that a DAG run has failed, since no task may have lived to record it."""
    ids = {"dag_id": context["dag"].dag_id, "dag_run_id": context["run_id"]}
    client.request("abandon", dag=dag, airflow_ids=ids)


def _request_in_subprocess(python: str, request: Json) -> Json:
    """Return the reply of a new process of kgel's interpreter, and pass its log on."""
    last_line = ""

    def relay(lines: Iterable[str]) -> None:
        nonlocal last_line
        for line in lines:
            last_line = line.rstrip()
            log.info("%s", last_line)

    # With -E and -P, no package of Airflow's or of the working folder hides one of kgel's.
    command = [python, "-E", "-P", "-m", "kgel.airflow.rpc"]
    process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, errors="replace")
    assert process.stdin and process.stdout and process.stderr
    relaying = threading.Thread(target=relay, args=[process.stderr], daemon=True)
    relaying.start()
    with process.stdin, process.stdout:  # Closing its input stops kgel, as does our death.
        print(json.dumps(request), file=process.stdin, flush=True)
        reply = process.stdout.read()
        status = process.wait()
    relaying.join(timeout=LAST_LINES_SECONDS)
    if reply:
        return dict(json.loads(reply))
    error = f"{python} ended with status {status}: {last_line}"
    return {"error": error, "is_retryable": status < 0}  # A signal, as when memory runs out.
