"""The stage that links the inbox."""

from kgel.config.settings import Project
from kgel.pipeline.plan.helpers import links_on_gpu
from kgel.pipeline.stage import Stage
from warehouse.schema import interim


def annotate_stage(project: Project) -> Stage:
    """Return the one stage of the DAG `annotate`."""
    annotate = project.annotate
    return Stage(
        kind="annotate",
        name="annotate",
        dag="annotate",
        doc="Store the inbox's new documents, and link them with the default model.",
        settings={
            "inbox": str(annotate.inbox),  # As a `Path` it would be a source, which may not change.
            "ner": str(annotate.ner) if annotate.ner else None,
            "relink": annotate.relink,
            "global_ids": annotate.global_ids,
        },
        checked=(interim.SHARED_IDS,),
        is_cached=False,
        uses_gpu=bool(annotate.ner) or links_on_gpu(project, project.challenger),
    )
