"""Build a project's DAGs from its plan: a task for each stage, and assets between the DAGs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from kgel.errors import PASSING_ERRORS, USER_ERRORS, one_line
from kgel.location import Location
from kgel.plan import plan_of
from kgel.project import load_project
from kgel.stage import Dag, Stage

DESCRIPTIONS: dict[Dag, str] = {
    "graph": "Read the corpora and the knowledge base, map titles to Wikidata, filter the triples.",
    "embeddings": "Train TransE, and read or make the word and entity vectors.",
    "linking": "Train, package and evaluate each linker, and decide which is the default.",
    "short_text": "Read the short texts and the knowledge base; train, evaluate and promote RSVN.",
    "annotate": "Link the inbox's new and changed files. With `force`, link them all again.",
}
PUBLISH = (
    "Show this DAG's artifacts in the views, and start the next DAG. "
    "The default model takes up a new knowledge base, and a new model is offered for promotion."
)
RETRIES = {"retries": 3, "retry_delay": timedelta(minutes=1), "retry_exponential_backoff": 2}


def project_dags(file: str | Path | None = None) -> dict[str, DAG]:
    """The DAGs by id. Without `file`, the project is the one that the environment names."""
    location = Location(Path(file)) if file else Location.from_environment()
    project = load_project(location)
    plan, dags = plan_of(project), {}
    schedule: Any = None
    for name in plan.dags:
        if is_first := name in (plan.dags[0], "annotate"):
            schedule = (project.annotate if name == "annotate" else project).schedule or None
        published = Asset(f"kgel_{name}", uri=(project.workspace / "published" / name).as_uri())
        with DAG(
            f"kgel_{name}",
            description=DESCRIPTIONS[name],
            doc_md=DESCRIPTIONS[name],
            schedule=schedule,
            start_date=datetime(2025, 1, 1, tzinfo=UTC),
            catchup=False,
            max_active_runs=1,
            # An event that is sent to a paused DAG is lost, so only those on a clock start paused.
            is_paused_upon_creation=is_first,
            default_args=RETRIES,
            params=_params(is_first),
            tags={"kgel"},
        ) as dag:
            _add_tasks(location, name, plan.of_dag(name), published)
        dags[dag.dag_id], schedule = dag, [published]
    return dags


def _params(is_first: bool) -> Any:
    params = {
        "force": Param(False, type="boolean", description="Rebuild stages that are cached."),
        "set": Param(
            [],
            type=["array", "null"],
            items={"type": "string", "pattern": "^[^=]+="},
            description="Changes to the settings, one on each line, such as transe.dim=100.",
        ),
    }
    if not is_first:
        params["from_run"] = Param(
            None,
            type=["string", "null"],
            pattern="^[0-9]{8}-[0-9]{6}-[0-9a-f]{6}$",
            description="Take the inputs from this run_id, and not from what was last published.",
        )
    return params


def _add_tasks(location: Location, dag: Dag, stages: list[Stage], published: Asset) -> None:
    @task(doc_md="Join the run that triggered this DAG, or freeze the settings for a new one.")
    def start() -> str:
        from kgel import tasks

        with _calling(location, dag) as call:
            return tasks.start(call, _triggering_run())

    def parts(run: Any, stage: str) -> list[int]:
        from kgel import tasks

        with _calling(location, dag) as call:
            return tasks.parts(call, run, stage)

    def execute(run: Any, stage: str, part: Any = None) -> None:
        from kgel import tasks

        with _calling(location, dag) as call:
            tasks.execute(call, run, stage, part)

    @task(outlets=[published], doc_md=PUBLISH)
    def publish(run: Any) -> None:
        from kgel import tasks

        context = get_current_context()
        with _calling(location, dag) as call:
            tasks.publish(call, run)
        if call.is_trial:
            context["task"].outlets = []
        else:
            context["outlet_events"][published].extra = {"run_id": run}

    run = start()
    made = {s.name: task(task_id=s.name, doc_md=s.doc)(execute)(run, s.name) for s in stages}
    for stage in stages:
        first = made[stage.name]
        if stage.has_parts:
            first = task(task_id=f"{stage.name}_parts", doc_md="List the dump's files.")(parts)(
                run, stage.name
            )
            each = task(task_id=f"{stage.name}_part", doc_md="Read one file of the dump.")(execute)
            each.partial(run=run, stage=stage.name).expand(part=first) >> made[stage.name]
        first.set_upstream([made[name] for name in stage.upstream if name in made])
    read = {name for stage in stages for name in stage.upstream}
    publish(run).set_upstream([made[name] for name in made if name not in read])


def _triggering_run() -> str | None:
    """The newest event that set off this DAG run. Other events of the asset are other runs'."""
    events = [e for some in get_current_context()["triggering_asset_events"].values() for e in some]
    run_id = max(events, key=lambda event: event.timestamp).extra.get("run_id") if events else None
    return run_id if isinstance(run_id, str) else None


@contextmanager
def _calling(location: Location, dag: Dag) -> Iterator[Any]:
    """Describe this try of a task. A fault that will not pass fails it with no retry."""
    from kgel.tasks import Call

    context = get_current_context()
    params, instance = context["params"], context["ti"]
    try:
        yield Call(
            location=location.refined(Location(changes=tuple(params["set"] or ()))),
            dag=dag,
            is_trial=os.environ.get("AIRFLOW_TEST_MODE") == "True",  # Set by `tasks test` alone.
            force=params["force"],
            from_run=params.get("from_run"),
            airflow_ids={
                "dag_id": instance.dag_id,
                "dag_run_id": instance.run_id,
                "task_id": instance.task_id,
            },
        )
    except USER_ERRORS as error:
        raise AirflowFailException(one_line(error)) from None
    except PASSING_ERRORS:
        raise
    except Exception as error:
        raise AirflowFailException(one_line(error)) from error
