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
from typing import Any

from airflow.sdk import DAG, Asset, BaseOperator, Param
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

log = logging.getLogger("kgel")
Json = dict[str, Any]
PROTOCOL = 2
TRIAL_RUN_PREFIX = "__airflow_temporary_run_"
"""How `airflow tasks test` names the DAG run that it makes."""
trial_replies: list[Json] = []
"""What kgel answered the trials in this process, since Airflow's exit status does not say."""
RETRIES = {"retries": 3, "retry_delay": timedelta(seconds=15), "retry_exponential_backoff": 4}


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
    """The DAGs by id. Without `file`, the project is the one that $KGEL_PROJECT names.

    `schedule` replaces the project's for the first DAG. `python` is the interpreter that has kgel;
    left out, it is Airflow's own. Other arguments go to each `DAG`.
    """
    kgel = Kgel(*(str(path) if path else None for path in (file, workspace, python)))
    dags = {}
    for outline in kgel.ask("outline")["value"]:
        name, after = outline["name"], outline["after"]
        clock = outline["schedule"] if schedule is ... or name == "annotate" else schedule
        arguments = {
            "description": outline["description"],
            "doc_md": outline["doc"],
            "schedule": [_published(f"{prefix}_{after}")] if after else clock,
            "start_date": datetime(2025, 1, 1, tzinfo=UTC),
            "catchup": False,
            "max_active_runs": 1,
            "default_args": {**RETRIES, **default_args},
            "params": _params(is_first=not after),
            "tags": {"kgel", prefix},
        } | dag_arguments
        if after:  # An event that is sent to a paused DAG is lost.
            arguments["is_paused_upon_creation"] = False
        theirs = arguments.get("on_failure_callback") or []
        arguments["on_failure_callback"] = [
            partial(_abandon, kgel, name),
            *(theirs if isinstance(theirs, list) else [theirs]),
        ]
        with DAG(f"{prefix}_{name}", **arguments) as dag:
            _add_tasks(dag, kgel, outline, gpu_queue)
        dags[dag.dag_id] = dag
    return dags


@dataclass(frozen=True)
class Kgel:
    project: str | None
    workspace: str | None
    python: str | None

    def ask(self, action: str, **call: Any) -> Json:
        """A fault that will not pass fails the task with no retry."""
        place = {"project": self.project, "workspace": self.workspace}
        request = {"action": action, "protocol": PROTOCOL, **place, **call}
        if self.python:
            reply = _in_interpreter(self.python, request)
        else:
            from kgel.airflow.rpc import answer

            reply = answer(**request)
        if call.get("is_trial"):
            trial_replies.append(reply)
        if "error" in reply:
            raise (AirflowException if reply["is_retryable"] else AirflowFailException)(
                reply["error"]
            )
        return reply


class KgelOperator(BaseOperator):
    template_fields = ("run", "part")
    custom_operator_name = "kgel"

    def __init__(
        self, *, kgel: Kgel, action: str, call: Json, run: Any = None, part: Any = None, **rest: Any
    ) -> None:
        super().__init__(**rest)
        self.kgel, self.action, self.call, self.run, self.part = kgel, action, call, run, part
        self.reply: Json = {}
        self.has_stopped = False

    def execute(self, context: Any) -> Any:
        params, instance = context["params"], context["ti"]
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
            self.reply = self.kgel.ask(self.action, **call, **self.call)
        finally:
            self.has_stopped = True
        if is_trial:
            context["task"].outlets = []
        elif self.action == "publish":
            context["outlet_events"][_published(instance.dag_id)].extra = {"run_id": self.run}
        return self.reply["value"]

    def on_kill(self) -> None:
        """Die of SIGTERM, which Airflow would only note. A stage is safe to kill at any point.

        Airflow also calls this after a timeout, when the work has stopped already.
        """
        if not self.has_stopped:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """Called by the OpenLineage provider, where that is installed and set up."""
        from airflow.providers.openlineage.extractors import OperatorLineage
        from openlineage.client.event_v2 import Dataset

        read, written = (
            [Dataset("file", path) for path in dict.fromkeys(self.reply.get(side, ()))]
            for side in ("read", "written")
        )
        return OperatorLineage(inputs=read, outputs=written)


def _add_tasks(dag: DAG, kgel: Kgel, outline: Json, gpu_queue: str | None) -> None:
    made: dict[str, Any] = {}
    for task in outline["tasks"]:
        arguments: Json = {
            "task_id": task["id"],
            "doc_md": task["doc"],
            "kgel": kgel,
            "action": task["action"],
            "call": {"dag": outline["name"], "stage": task.get("stage", "")},
            "run": made["start"].output if made else None,
            "outlets": [_published(dag.dag_id)] if task["action"] == "publish" else [],
        } | ({"queue": gpu_queue} if gpu_queue and task.get("gpu") else {})
        if "execution_timeout" not in dag.default_args:
            arguments["execution_timeout"] = timedelta(hours=task["hours"])
        if each := task.get("for_each"):
            made[task["id"]] = KgelOperator.partial(**arguments).expand(part=made[each].output)
        else:
            made[task["id"]] = KgelOperator(**arguments)
        made[task["id"]].set_upstream([made[name] for name in task["after"]])


def _params(is_first: bool) -> Json:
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


def _published(dag_id: str) -> Asset:
    """It holds no path, so a workspace may move."""
    return Asset(f"{dag_id}.published")


def _triggering_run(context: Any) -> str | None:
    """The newest event that set off this DAG run. Other events of the asset are other runs'."""
    events = [event for some in context["triggering_asset_events"].values() for event in some]
    run_id = max(events, key=lambda event: event.timestamp).extra.get("run_id") if events else None
    return run_id if isinstance(run_id, str) else None


def _abandon(kgel: Kgel, name: str, context: Any) -> None:
    ids = {"dag_id": context["dag"].dag_id, "dag_run_id": context["run_id"]}
    kgel.ask("abandon", dag=name, airflow_ids=ids)


def _in_interpreter(python: str, request: Json) -> Json:
    """With -E and -P, no package of Airflow's or of the working folder hides one of kgel's."""

    def relay(lines: Iterable[str]) -> None:
        for line in lines:
            last[0] = line.rstrip()
            log.info("%s", last[0])

    last = [""]
    pipes: Json = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [python, "-E", "-P", "-m", "kgel.airflow.rpc"]
    process = subprocess.Popen(command, text=True, errors="replace", **pipes)
    assert process.stdin and process.stdout and process.stderr
    logging_thread = threading.Thread(target=relay, args=[process.stderr], daemon=True)
    logging_thread.start()
    with process.stdin, process.stdout:  # Closing its input stops kgel, as does our death.
        print(json.dumps(request), file=process.stdin, flush=True)
        reply = process.stdout.read()
        status = process.wait()
    logging_thread.join(timeout=5)
    if reply:
        return dict(json.loads(reply))
    return {"error": f"{python} ended with status {status}: {last[0]}", "is_retryable": status < 0}
