"""Every stage, declared once: here, and in `plan_graph`. Builds and DAGs both follow it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kg.config import TransEConfig
from kgel.config.settings import BestModel, CrfModel, Model, Project, TransE
from kgel.pipeline.plan.helpers import narrowed, stage_names
from kgel.pipeline.plan.knowledge import graph_stages
from kgel.pipeline.stage import Plan, Stage
from modelling.encoders.config import EntityVectorConfig
from modelling.linkers.config import LinkerConfig
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.registry import CONFIGS
from warehouse.schema import interim
from warehouse.schema import tables as t


def plan_of(project: Project) -> Plan:
    vectors = _Vectors(project)
    linking = [
        stage
        for name, model in project.models.items()
        for stage in _linking(project, name, model, vectors.for_model(name, model))
    ]
    stages = [*graph_stages(project), *vectors.stages, *linking]
    if {model.kind for model in project.models.values()} - {"prior"} == {"rsvn"}:
        stages = [replace(stage, dag="short_text") for stage in stages]
    if project.annotate.inbox:
        stages.append(_annotate(project, is_short_text=stages[0].dag == "short_text"))
    return Plan(stages)


def _annotate(project: Project, is_short_text: bool) -> Stage:
    annotate = project.annotate
    settings = {
        "inbox": str(annotate.inbox),  # As a `Path` it would be a source, which may not change.
        "ner": annotate.ner and str(annotate.ner),
        "relink": annotate.relink,
        "global_ids": annotate.global_ids,
    }
    return Stage(
        "annotate",
        "annotate",
        "annotate",
        "Store the inbox's new documents, and link them with the default model.",
        settings=settings,
        checked=(interim.SHARED_IDS,),
        is_cached=False,
        uses_gpu=bool(annotate.ner) or is_short_text,
    )


def base_stages(project: Project) -> list[str]:
    """The stages that every model is packaged with."""
    return ["entities", "aliases", "usage", *(["triples"] if project.sources else [])]


class _Vectors:
    """The embedding stages. Models with the same settings share one."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.stages: list[Stage] = []
        self._names: dict[Any, str] = {}
        self.training = stage_names("candidates", project.training)
        if project.sources or project.transe.pretrained:
            self._transe("transe", project.transe)

    def for_model(self, name: str, model: Model) -> list[str]:
        """The stages that hold the model's vectors."""
        stages = [self._words()] if "words" in model.needs else []
        if isinstance(model, CrfModel) and model.is_trained:
            stages.append(self._entity_vectors(name, model))
            if self.project.mention_word_vectors.path:
                stages.append(self._mention_words())
        if isinstance(model, CrfModel | BestModel) and "transe" in model.needs:
            has_graph = self.project.sources or model.transe.pretrained
            stages += [self._transe(f"transe_{name}", model.transe)] if has_graph else []
        return stages

    def _add(self, identity: Any, kind: str, name: str, doc: str, **more: Any) -> str:
        if identity not in self._names:
            self._names[identity] = name
            self.stages.append(Stage(kind, name, "embeddings", doc, **more))
        return self._names[identity]

    def _transe(self, name: str, transe: TransE) -> str:
        views = (t.NODE_VECTORS, t.RELATION_VECTORS, t.EMBEDDINGS, t.EMBEDDING_CURVES)
        config = narrowed(transe, TransEConfig)
        if transe.pretrained:
            return self._add(
                transe, "pretrained", name, "Take the entities' TransE vectors from files.",
                inputs={"entities": "entities"}, views=views[:-1],
                settings={"name": name, "folder": transe.pretrained, "config": config},
            )  # fmt: skip
        return self._add(
            transe, "transe", name, "Train TransE, and check it on held-out triples.",
            inputs={"triples": "triples"}, views=views, uses_gpu=True,
            settings={"name": name, "sources": transe.sources, "config": config},
        )  # fmt: skip

    def _words(self) -> str:
        words = self.project.word_vectors
        if words.path:
            return self._add(
                "words", "vector_file", "word_vectors", "Read the word vectors.",
                settings={"path": words.path, "keys": words.keys, "of": "word"},
                views=(t.WORD_VECTORS,),
            )  # fmt: skip
        return self._add(
            "words", "word_vectors", "word_vectors", "Make word vectors for the project's text.",
            inputs={"entities": "entities", "training": self.training},
            settings={"encoder": words.encoder, "dim": words.dim}, views=(t.WORD_VECTORS,),
            uses_gpu=bool(words.encoder),
        )  # fmt: skip

    def _mention_words(self) -> str:
        words = self.project.mention_word_vectors
        return self._add(
            "mention words", "vector_file", "mention_word_vectors", "Read the words for f.",
            settings={"path": words.path, "keys": words.keys, "of": "mention_word"},
        )  # fmt: skip

    def _entity_vectors(self, name: str, model: CrfModel) -> str:
        vectors, usual = model.entity_vectors, model.entity_vectors == self.project.entity_vectors
        stage = "entity_vectors" if usual else f"entity_vectors_{name}"
        views = (t.ENTITY_VECTORS,) if usual else ()
        if vectors.path:
            base = self._add(
                vectors, "vector_file", stage, "Read the entity vectors.", views=views,
                inputs={"entities": "entities"},
                settings={"path": vectors.path, "keys": vectors.keys, "of": "entity"},
            )  # fmt: skip
        else:
            training = self.training if vectors.link_contexts else []
            base = self._add(
                vectors, "entity_vectors", stage, "Train entity vectors.", views=views,
                inputs={"entities": "entities", "words": self._words(), "training": training},
                settings={"config": narrowed(vectors, EntityVectorConfig)}, uses_gpu=True,
            )  # fmt: skip
        if not model.type_words:
            return base
        return self._add(
            (vectors, model.type_words), "type_words", f"type_words_{name}",
            "Blend the entity vectors with type words.",
            inputs={
                "entities": "entities", "words": self._words(), "vectors": base,
                "triples": "triples" if model.type_words.source == "classes" else None,
            },
            settings={"config": model.type_words},
        )  # fmt: skip


def _config(model: Model) -> LinkerConfig:
    if not model.is_trained:
        return CrfConfig(kind="prior")
    if isinstance(model, CrfModel) and "triples" in model.needs and model.related_sources is None:
        model = replace(model, related_sources=model.transe.sources)
    return narrowed(model, CONFIGS[model.kind])


def _linking(project: Project, name: str, model: Model, vectors: list[str]) -> Iterator[Stage]:
    config, uses_triples = _config(model), "triples" in model.needs and project.sources
    knowledge = ["entities", *vectors, *(["triples"] if uses_triples else [])]
    corpora = {"training": project.training, "validation": project.corpora_for("validation")}
    lesson = {
        argument: stage_names("candidates", names if model.is_trained else [])
        for argument, names in corpora.items()
    }
    scored = project.corpora_for("validation", "test")
    for number, seed in enumerate(model.seeds if model.is_trained else model.seeds[:1]):
        label = f"{name}_seed{seed}" if number else name
        yield Stage(
            "train", f"train_{label}", "linking", f"Train {name} with seed {seed}.",
            inputs={"knowledge": knowledge, **lesson},
            settings={"config": config, "seed": seed}, model=name,
            seed=seed, uses_gpu=model.is_trained,
        )  # fmt: skip
        yield Stage(
            "package", f"package_{label}", "linking", f"Join {name} with the knowledge base.",
            inputs={"knowledge": base_stages(project) + vectors, "trained": f"train_{label}"},
            settings={"model": name, "swept": model.swept},
            views=(t.MODELS, t.TRAINING_CURVES), model=name,
            seed=seed,
        )  # fmt: skip
        if scored:
            yield Stage(
                "evaluate", f"evaluate_{label}", "linking", f"Score {name} on each corpus.",
                inputs={"package": f"package_{label}", "corpora": stage_names("candidates", scored)},
                settings={
                    "model": name, "seed": seed, "datasets": scored, "averages": project.averages,
                },
                model=name,
            seed=seed, uses_gpu=model.kind == "rsvn",
                views=(t.PREDICTIONS, t.CANDIDATE_SCORES, t.SEED_METRICS, t.BOOTSTRAP_METRICS),
            )  # fmt: skip
