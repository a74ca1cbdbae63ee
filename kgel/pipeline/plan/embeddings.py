"""The stages that train or read vectors."""

from collections.abc import Hashable

from kg.config import TransEConfig
from kgel.config.settings import EntityVectors, Model, Project, TransE
from kgel.pipeline.plan.helpers import narrowed, stage_names
from kgel.pipeline.plan.start import part_stage
from kgel.pipeline.plan.wiki import OTHER_PAGES
from kgel.pipeline.stage import Stage
from modelling.encoders.config import EntityVectorConfig
from warehouse.schema import tables as t

TRANSE_VIEWS = (t.NODE_VECTORS, t.RELATION_VECTORS, t.EMBEDDINGS)


class VectorStages:
    """Adds a stage of vectors when a model first asks for it. Models with like settings share it.

    Each public method takes a model and its name, and returns the names of the stages that hold
    those vectors for it: one, or none if the project has nothing to make them from.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._by_settings: dict[Hashable, Stage] = {}
        # A wiki's training pages feed no vectors, so its other pages stand in for them.
        own_corpora = [name for name in project.training if name not in project.wiki_corpora]
        self._training = stage_names("candidates", own_corpora)
        if project.wiki:
            self._training.append(OTHER_PAGES)
        if project.graphs or project.transe != TransE():  # Analysts use it, even if no model does.
            self._transe("transe", project.transe)

    @property
    def stages(self) -> list[Stage]:
        """All that have been asked for, each after those that it reads."""
        return list(self._by_settings.values())

    def words(self, model: Model, name: str) -> list[str]:
        """Provide word vectors."""
        return [self._words()]

    def mention_words(self, model: Model, name: str) -> list[str]:
        """Provide the second table of word vectors."""
        file = self._project.mention_word_vectors
        if not file.path:
            return []
        stage = Stage(
            kind="vector_file",
            name="mention_word_vectors",
            dag="embeddings",
            doc="Read the word vectors for a mention's own words.",
            settings={"path": file.path, "keys": file.keys, "of": "mention_word"},
        )
        return [self._add("mention words", stage)]

    def entity_vectors(self, model: Model, name: str) -> list[str]:
        """Provide entity vectors, blended with type words if the model asks for that."""
        settings = self._project.entity_vectors_of(model)
        plain = self._add(settings, self._plain_entity_vectors(settings, name))
        if not model.type_words:
            return [plain]
        stage = Stage(
            kind="type_words",
            name=f"type_words_{name}",
            dag="embeddings",
            doc="Blend the entity vectors with type words.",
            inputs={
                "entities": "entities",
                "words": self._words(),
                "vectors": plain,
                "triples": "triples" if model.type_words.source == "classes" else None,
            },
            settings={"config": model.type_words},
        )
        return [self._add((settings, model.type_words), stage)]

    def context_encoder(self, model: Model, name: str) -> list[str]:
        """Provide the encoder of contexts and entities."""
        if folder := self._project.start_from:
            return [self._add("encoder", part_stage(folder, "context_encoder", "embeddings"))]
        if not self._project.wiki:
            return []
        stage = Stage(
            kind="context_encoder",
            name="context_encoder",
            dag="embeddings",
            doc="Train the encoder of contexts and entities on the wiki's links.",
            inputs={"pages": "pages", "links": "page_links", "entities": "entities"},
            timeout="training",
            uses_gpu=True,
        )
        return [self._add("encoder", stage)]

    def transe(self, model: Model, name: str) -> list[str]:
        """Provide TransE's vectors."""
        settings = self._project.transe_of(model)
        is_shared = settings == self._project.transe
        return self._transe("transe" if is_shared else f"transe_{name}", settings)

    def _add(self, settings: Hashable, stage: Stage) -> str:
        """Add the stage unless there is one for these settings, and return that one's name."""
        return self._by_settings.setdefault(settings, stage).name

    def _transe(self, name: str, settings: TransE) -> list[str]:
        config = narrowed(settings, TransEConfig)
        if settings.pretrained:
            stage = Stage(
                kind="pretrained",
                name=name,
                dag="embeddings",
                doc="Take the entities' TransE vectors from files.",
                inputs={"entities": "entities"},
                settings={"name": name, "folder": settings.pretrained, "config": config},
                views=TRANSE_VIEWS,
            )
        elif self._project.sources:
            stage = Stage(
                kind="transe",
                name=name,
                dag="embeddings",
                doc="Train TransE, and check it on held-out triples.",
                inputs={"triples": "triples"},
                timeout="training",
                settings={
                    "name": name,
                    "sources": settings.sources,
                    "config": config,
                    "is_optional": not self._project.needs_triples,
                    "is_brief": settings == TransE() and not self._is_needed(settings),
                },
                views=(*TRANSE_VIEWS, t.EMBEDDING_CURVES),
                uses_gpu=True,
            )
        else:
            return []
        return [self._add(settings, stage)]

    def _is_needed(self, settings: TransE) -> bool:
        """Return whether some model cannot do without the TransE vectors of these settings."""
        return any(
            "transe" in model.linker.needs and self._project.transe_of(model) == settings
            for model in self._project.models.values()
        )

    def _words(self) -> str:
        settings = self._project.word_vectors
        if folder := self._project.start_from:
            stage = part_stage(folder, "word_vectors", "embeddings", t.WORD_VECTORS)
        elif settings.path:
            stage = Stage(
                kind="vector_file",
                name="word_vectors",
                dag="embeddings",
                doc="Read the word vectors.",
                settings={"path": settings.path, "keys": settings.keys, "of": "word"},
                views=(t.WORD_VECTORS,),
            )
        else:
            stage = Stage(
                kind="word_vectors",
                name="word_vectors",
                dag="embeddings",
                doc="Make word vectors for the project's text.",
                inputs={"entities": "entities", "training": self._training},
                timeout="training",
                settings={"encoder": settings.encoder, "dim": settings.dim},
                views=(t.WORD_VECTORS,),
                uses_gpu=bool(settings.encoder),
            )
        return self._add("words", stage)

    def _plain_entity_vectors(self, settings: EntityVectors, model_name: str) -> Stage:
        """Return their stage. Only the project's own settings give the view `entity_vectors`."""
        is_projects_own = settings == self._project.entity_vectors
        name = "entity_vectors" if is_projects_own else f"entity_vectors_{model_name}"
        views = (t.ENTITY_VECTORS,) if is_projects_own else ()
        if settings.path:
            return Stage(
                kind="vector_file",
                name=name,
                dag="embeddings",
                doc="Read the entity vectors.",
                inputs={"entities": "entities"},
                settings={"path": settings.path, "keys": settings.keys, "of": "entity"},
                views=views,
            )
        return Stage(
            kind="entity_vectors",
            name=name,
            dag="embeddings",
            doc="Train entity vectors.",
            inputs={
                "entities": "entities",
                "words": self._words(),
                "training": self._training if settings.link_contexts else [],
            },
            timeout="training",
            settings={"config": narrowed(settings, EntityVectorConfig)},
            views=views,
            uses_gpu=settings.epochs > 0,
        )
