"""The stages that train, package and score each model. They know a linker only by its `needs`."""

from collections.abc import Callable, Iterator

from kgel.config.settings import Model, Project, TransE
from kgel.pipeline.plan.embeddings import VectorStages
from kgel.pipeline.plan.helpers import links_on_gpu, stage_names
from kgel.pipeline.plan.knowledge import base_stages, encoder_stages
from kgel.pipeline.plan.wiki import own_pages
from kgel.pipeline.stage import Stage
from modelling.needs import Need
from warehouse.schema import scores as score_tables
from warehouse.schema import tables as t

Provider = Callable[[Model, str], list[str]]
"""From a model and its name, to the names of the stages that meet one of its needs."""


def linking_stages(project: Project, vectors: VectorStages) -> Iterator[Stage]:
    """Yield the stages of every model and seed. The vectors that they need join `vectors`."""
    providers: dict[Need, Provider] = {
        "names": lambda model, name: ["aliases", "usage"],
        "words": vectors.words,
        "entity_vectors": vectors.entity_vectors,
        "mention_words": vectors.mention_words,
        "transe": vectors.transe,
        "encoder": vectors.context_encoder,
        "triples": lambda model, name: ["triples"] if project.has_triples_stage else [],
        "links": lambda model, name: ["link_vectors"] if project.has_link_vectors else [],
    }
    for name, model in project.models.items():
        needs = model.linker.needs | model.linker.optional_needs
        if "transe" not in model.linker.needs and project.transe_of(model) == TransE():
            needs -= {"transe"}  # It is slow and adds little, so a project must ask by a setting.
        knowledge = ["entities"]
        for need, provide in providers.items():
            if need in needs:
                knowledge += provide(model, name)
        seeds = model.seeds if model.linker.is_trained else model.seeds[:1]
        for seed in seeds:
            yield from _stages_of_seed(project, name, seed, knowledge)


def _stages_of_seed(
    project: Project, name: str, seed: int, knowledge: list[str]
) -> Iterator[Stage]:
    model = project.models[name]
    linker = model.linker.with_default_sources(project.transe_of(model).sources)
    label = name if seed == model.seeds[0] else f"{name}_seed{seed}"
    training = project.training if linker.is_trained else []
    validation = project.corpora_for("validation") if linker.is_trained else []
    yield Stage(
        kind="train",
        name=f"train_{label}",
        dag="linking",
        doc=f"Train {name} with seed {seed}.",
        inputs={
            "knowledge": knowledge,
            "training": stage_names("candidates", training),
            "validation": stage_names("candidates", validation),
            "own_pages": own_pages(project) if training and "aliases" in knowledge else None,
        },
        timeout="training",
        settings={"config": linker, "seed": seed, "start_from": project.start_from},
        model=name,
        seed=seed,
        components=linker.classes,
        uses_gpu=linker.trains_on_gpu,
    )
    shared = base_stages(project) + encoder_stages(project)
    yield Stage(
        kind="package",
        name=f"package_{label}",
        dag="linking",
        doc=f"Join {name} with the knowledge base.",
        inputs={
            "knowledge": list(dict.fromkeys([*shared, *knowledge])),
            "trained": f"train_{label}",
        },
        settings={
            "model": name,
            "swept": model.swept,
            "mentions": project.mentions,
            "candidates": project.candidates,
        },
        views=(t.MODELS, t.TRAINING_CURVES),
        model=name,
        seed=seed,
        components=linker.classes,
    )
    scored = project.corpora_for("validation", "test")
    if scored:
        yield Stage(
            kind="evaluate",
            name=f"evaluate_{label}",
            dag="linking",
            doc=f"Score {name} on each corpus.",
            inputs={"package": f"package_{label}", "corpora": stage_names("candidates", scored)},
            settings={
                "model": name,
                "seed": seed,
                "datasets": scored,
                "labellings": [project.labels_of(dataset) for dataset in scored],
                "detector": project.mentions,
                "averages": project.averages,
            },
            views=score_tables.VIEWS,
            model=name,
            seed=seed,
            components=(*linker.classes, *project.candidates.classes, *project.mentions.classes),
            uses_gpu=links_on_gpu(project, name),
        )
