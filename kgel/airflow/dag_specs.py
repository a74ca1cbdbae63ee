"""A project's DAGs and their tasks, as plain data for the factory in `dags`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from kgel.airflow import last_good
from kgel.airflow.last_good import LastGood
from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.config.settings import Project, Timeouts
from kgel.errors import USER_ERRORS, one_line
from kgel.pipeline.plan import plan_of
from kgel.pipeline.stage import Dag, Stage

log = logging.getLogger("kgel")
Json = dict[str, Any]
TRAINING_KINDS = ("transe", "word_vectors", "entity_vectors", "train")
DAGS: dict[Dag, str] = {
    "graph": "Read the corpora and the knowledge base, map titles to Wikidata, filter the triples.",
    "embeddings": "Train TransE, and read or make the word and entity vectors.",
    "linking": "Train, package and evaluate each linker, and decide which is the default.",
    "short_text": "Read the short texts and the knowledge base; train, evaluate and promote RSVN.",
    "annotate": "Store and link the inbox's new documents. With `force`, link them all again.",
}
HOW = """
- A task reuses its last result if its inputs, settings and code are the same.
- Nothing shows in the warehouse until `check` passes and `publish` runs, inbox apart.
- The project is `{file}`, and its warehouse is `{workspace}/warehouse.duckdb`.
"""
TASKS = {
    "start": "Join the run that triggered this DAG, or freeze the settings for a new one.",
    "parts": "List the dump's files.",
    "execute": "Read one file of the dump.",
    "check": "Check keys, references and offsets, and look for drops. See the view `checks`.",
    "publish": (
        "Show this DAG's artifacts in the views, and start the next DAG. The default model takes "
        "up a new knowledge base, or gives way to a new model, if that scores no worse."
    ),
    "report": "Write the run's page into the workspace's folder `reports`.",
}


def outline(location: Location) -> list[Json]:
    """Return the project's DAGs; or, while its file has a mistake, the last ones that it had."""
    try:
        project = load_project(location)
        dags = _dags(project, location)
    except USER_ERRORS as error:
        if not (known := last_good.recall(location)):
            raise
        log.error("%s. Each run will fail until this is mended", one_line(error))
        return known.outline
    facts = LastGood(project.name, str(project.workspace), asdict(project.alerts), dags)
    last_good.remember(location, facts)
    return dags


def _dags(project: Project, location: Location) -> list[Json]:
    plan, how = plan_of(project), HOW.format(file=location.file, workspace=project.workspace)
    before = {later: dag for dag in plan.dags for later in plan.onward(dag)[1:2]}
    dags = []
    for dag in plan.dags:
        tasks = list(_tasks(plan.of_dag(dag), project))
        if dag not in ("annotate", *before.values()):
            tasks.append(_task("report", ["publish"]))
        dags.append(
            {
                "name": dag,
                "description": DAGS[dag],
                "doc": f"{DAGS[dag]}\n{how}",
                "after": before.get(dag),
                "schedule": (project.annotate if dag == "annotate" else project).schedule or None,
                "tasks": [{"hours": project.timeouts.bookkeeping} | task for task in tasks],
            }
        )
    return dags


def _tasks(stages: Sequence[Stage], project: Project) -> Iterator[Json]:
    """Each follows those that it waits for."""
    names = {stage.name for stage in stages}
    yield _task("start", [])
    for stage in stages:
        name, after = stage.name, [name for name in stage.upstream if name in names]
        own = {"stage": name, "hours": _timeout_hours(stage, project.timeouts)}
        if stage.has_parts:
            yield _task("parts", after, id=f"{name}_parts", stage=name)
            yield _task("execute", [], id=f"{name}_part", for_each=f"{name}_parts", **own)
            after = [f"{name}_part"]
        gpu = project.device != "cpu" and stage.uses_gpu
        yield _task("execute", after, id=name, doc=stage.doc, gpu=gpu, **own)
    yield _task("check", sorted(names - {name for stage in stages for name in stage.upstream}))
    yield _task("publish", ["check"])


def _timeout_hours(stage: Stage, timeouts: Timeouts) -> float:
    if stage.dag == "annotate":
        return timeouts.annotate
    if stage.kind == "download" or stage.refresh_days:
        return timeouts.live
    return timeouts.training if stage.kind in TRAINING_KINDS else timeouts.data


def _task(action: str, after: list[str], **more: Any) -> Json:
    return {"id": action, "action": action, "after": after, "doc": TASKS[action]} | more
