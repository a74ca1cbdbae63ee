"""A project's DAGs and their tasks, as plain data for the factory in `dags`."""

from collections.abc import Iterator, Sequence
from typing import Any

from kgel.location import Location
from kgel.plan import plan_of
from kgel.project import load_project
from kgel.stage import Dag, Stage

Json = dict[str, Any]
DAGS: dict[Dag, str] = {
    "graph": "Read the corpora and the knowledge base, map titles to Wikidata, filter the triples.",
    "embeddings": "Train TransE, and read or make the word and entity vectors.",
    "linking": "Train, package and evaluate each linker, and decide which is the default.",
    "short_text": "Read the short texts and the knowledge base; train, evaluate and promote RSVN.",
    "annotate": "Link the inbox's new and changed files. With `force`, link them all again.",
}
HOW = """
- A task reuses its last result if its inputs, settings and code are the same.
- Nothing shows in the warehouse until `check` passes and `publish` runs.
- The project is `{file}`, and its warehouse is `{workspace}/warehouse.duckdb`.
"""
TASKS = {
    "start": "Join the run that triggered this DAG, or freeze the settings for a new one.",
    "parts": "List the dump's files.",
    "execute": "Read one file of the dump.",
    "check": "Check keys, references and offsets, and look for drops. See the view `checks`.",
    "publish": (
        "Show this DAG's artifacts in the views, and start the next DAG. The default model takes "
        "up a new knowledge base, and a new model is offered for promotion."
    ),
    "report": "Write the run's page into the workspace's folder `reports`.",
}


def outline(location: Location) -> list[Json]:
    project = load_project(location)
    plan, how = plan_of(project), HOW.format(file=location.file, workspace=project.workspace)
    before = {later: dag for dag in plan.dags for later in plan.onward(dag)[1:2]}
    return [
        {
            "name": dag,
            "description": DAGS[dag],
            "doc": f"{DAGS[dag]}\n{how}",
            "after": before.get(dag),
            "schedule": (project.annotate if dag == "annotate" else project).schedule or None,
            "tasks": [
                *_tasks(plan.of_dag(dag), project.device != "cpu"),
                *([] if dag in ("annotate", *before.values()) else [_task("report", ["publish"])]),
            ],
        }
        for dag in plan.dags
    ]


def _tasks(stages: Sequence[Stage], has_gpu: bool) -> Iterator[Json]:
    """Each follows those that it waits for."""
    names = {stage.name for stage in stages}
    yield _task("start", [])
    for stage in stages:
        name, after = stage.name, [name for name in stage.upstream if name in names]
        if stage.has_parts:
            yield _task("parts", after, id=f"{name}_parts", stage=name)
            yield _task("execute", [], id=f"{name}_part", stage=name, for_each=f"{name}_parts")
            after = [f"{name}_part"]
        gpu = has_gpu and stage.uses_gpu
        yield _task("execute", after, id=name, stage=name, doc=stage.doc, gpu=gpu)
    yield _task("check", sorted(names - {name for stage in stages for name in stage.upstream}))
    yield _task("publish", ["check"])


def _task(action: str, after: list[str], **more: Any) -> Json:
    return {"id": action, "action": action, "after": after, "doc": TASKS[action]} | more
