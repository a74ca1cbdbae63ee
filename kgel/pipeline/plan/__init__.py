"""Every stage of a project, declared once. Builds and DAGs both follow this plan.

Each module here declares the stages of the folder of the same name in `kgel.stages`.
"""

from dataclasses import replace

from kgel.config.settings import Project
from kgel.pipeline.plan.embeddings import VectorStages
from kgel.pipeline.plan.inbox import annotate_stage
from kgel.pipeline.plan.knowledge import (
    base_stages,
    detector_stages,
    knowledge_stages,
    name_stages,
    triple_stages,
)
from kgel.pipeline.plan.linking import linking_stages
from kgel.pipeline.plan.sources import corpus_stages, file_stages, import_stages
from kgel.pipeline.plan.start import start_stages
from kgel.pipeline.plan.wiki import wiki_stages, wikidata_stages
from kgel.pipeline.stage import Plan

__all__ = ["base_stages", "plan_of"]


def plan_of(project: Project) -> Plan:
    """Return the project's stages, each after those that it reads."""
    stages = list(corpus_stages(project))
    if project.start_from:
        stages += start_stages(project, project.start_from)
    else:
        stages += wiki_stages(project.wiki) if project.wiki else file_stages(project)
        if project.wikidata:
            stages += wikidata_stages(project, project.wikidata)
        stages += name_stages(project)
    stages += knowledge_stages(project)
    stages += import_stages(project)
    stages += triple_stages(project)
    stages += detector_stages(project)

    vectors = VectorStages(project)
    linking = list(linking_stages(project, vectors))  # This adds the vectors that each model needs.
    stages += vectors.stages
    stages += linking

    trained = [model.linker for model in project.models.values() if model.linker.is_trained]
    if trained and all(linker.is_for_short_texts for linker in trained):
        stages = [replace(stage, dag="short_text") for stage in stages]
    if project.annotate.inbox:
        stages.append(annotate_stage(project))
    return Plan(stages)
