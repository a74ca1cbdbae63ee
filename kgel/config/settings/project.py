"""A whole project, and what the commands that need none take."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from etl.io.tables.options import TableOptions
from kgel.config.settings.components import Detector, Generator
from kgel.config.settings.fields import ROLES, Device, Name, OptionalSource, Schedule
from kgel.config.settings.models import Model, ModelTable
from kgel.config.settings.operations import Alerts, Annotate, Checks, Promotion, Timeouts
from kgel.config.settings.sources import (
    PARENTS_SOURCE,
    Corpus,
    Graph,
    KnowledgeBase,
    Mapping,
    Wiki,
    Wikidata,
)
from kgel.config.settings.vectors import EntityVectors, MentionWordVectors, TransE, WordVectors
from kgel_common.errors import require
from modelling.candidates.config import LikenessGeneratorConfig
from modelling.components import STRICT_SETTINGS
from modelling.mentions.config import AliasDetectorConfig

USUAL_CHALLENGER = "best"
"""The name of the model that is offered for promotion, if the project has one so named."""
WIKI_TRAIN = "wiki-train"
WIKI_VARIED = "wiki-varied"
"""A wiki's training pages as they are, and rewritten to be like other text."""


@dataclass(frozen=True)
class Project:
    """All of kgel.toml."""

    __pydantic_config__ = STRICT_SETTINGS

    name: str
    """A workspace belongs to the project of one name."""
    workspace: Path
    """Where everything is stored. Left out, `workspace` beside this file."""
    schedule: Schedule = "0 3 * * 1"
    """When the first DAG runs: a cron line in UTC, or "" for only by hand."""
    device: Device = "auto"
    """`cpu`, `cuda`, or `auto` for CUDA when a GPU passes a small trial."""
    start_from: OptionalSource = None
    """An exported model to [fine-tune](models.md#fine-tuning). It brings its knowledge base."""
    corpora: dict[Name, Corpus] = field(default_factory=dict)
    averages: dict[Name, tuple[str, ...]] = field(default_factory=dict)
    """By name, corpora whose scores are averaged and shown as one more dataset."""
    knowledge_base: KnowledgeBase = field(default_factory=KnowledgeBase)
    mapping: Mapping = field(default_factory=Mapping)
    wiki: Wiki | None = None
    wikidata: Wikidata | None = None
    graph: Graph = field(default_factory=Graph)
    transe: TransE = field(default_factory=TransE)
    word_vectors: WordVectors = field(default_factory=WordVectors)
    mention_word_vectors: MentionWordVectors = field(default_factory=MentionWordVectors)
    entity_vectors: EntityVectors = field(default_factory=EntityVectors)
    mentions: Detector = field(default_factory=AliasDetectorConfig)
    candidates: Generator = field(default_factory=LikenessGeneratorConfig)
    models: dict[Name, ModelTable] = field(default_factory=dict)
    checks: Checks = field(default_factory=Checks)
    promotion: Promotion = field(default_factory=Promotion)
    annotate: Annotate = field(default_factory=Annotate)
    alerts: Alerts = field(default_factory=Alerts)
    timeouts: Timeouts = field(default_factory=Timeouts)

    def __post_init__(self) -> None:
        self._check_data()
        require(
            self.promotion.model in (None, *self.models),
            f"promotion.model is {self.promotion.model!r}, which is not among the models",
        )
        require(bool(self.models or not self.annotate.inbox), "[annotate] needs a model")
        self._check_averages()
        self._check_sources("transe.sources", self.transe.sources)
        for name, model in self.models.items():
            self._check_model(f"models.{name}", model)

    @property
    def wiki_corpora(self) -> dict[str, str]:
        """The corpora that a wiki's articles make, by name, each with its role."""
        if not self.wiki:
            return {}
        return {f"wiki-{role}": role for role in ROLES} | {WIKI_VARIED: "train"}

    @property
    def sources(self) -> list[str]:
        """The names of all the sources of triples. That of the records' parents may be empty."""
        parents = [PARENTS_SOURCE] if self.knowledge_base.entities else []
        return sorted({*self.graphs, *parents})

    @property
    def graphs(self) -> list[str]:
        """The names of the sources of triples that a stage imports."""
        implied = {"links": self.wiki, "wikidata": self.wikidata}
        return sorted([*self.graph.sources, *(name for name, table in implied.items() if table)])

    @property
    def needs_triples(self) -> bool:
        """Whether it is an error to have none: a graph is given, or a model cannot do without."""
        return bool(self.graphs) or any(map(self._reads_triples, self.models.values()))

    @property
    def has_mappings(self) -> bool:
        """Whether titles are mapped to articles and Wikidata items, by the stage `mappings`."""
        return bool(self.wiki or self.mapping.has_source)

    @property
    def resolver(self) -> str:
        """The stage whose redirects resolve labels. Mappings cover more than the entities."""
        return "mappings" if self.mapping.has_source else "entities"

    @property
    def has_triples_stage(self) -> bool:
        """Whether there is a stage `triples`, from the project's own sources or from its start."""
        return bool(self.sources or self.start_from)

    @property
    def has_link_vectors(self) -> bool:
        """Whether there is a stage `link_vectors`. A start that is no wiki's leaves it empty."""
        return bool(self.wiki or self.start_from)

    @property
    def training(self) -> list[str]:
        """The corpora that linkers train on."""
        return self.corpora_for("train", "unlabelled")

    @property
    def promotion_corpora(self) -> list[str]:
        """The corpora that promotion scores on: validation, or else part of the training ones."""
        return self.corpora_for("validation") or self.training

    @property
    def challenger(self) -> str | None:
        """The model that each run offers for promotion."""
        if self.promotion.model:
            return self.promotion.model
        if USUAL_CHALLENGER in self.models:
            return USUAL_CHALLENGER
        return next(reversed(self.models), None)

    def corpora_for(self, *roles: str) -> list[str]:
        """Return the names of the corpora that have any of these roles, in order."""
        role_of = {name: corpus.role for name, corpus in self.corpora.items()} | self.wiki_corpora
        return sorted(name for name, role in role_of.items() if role in roles)

    def labels_of(self, dataset: str) -> Literal["all", "first", "some"]:
        """Return which of a corpus's mentions are labelled. A wiki links a name's first use."""
        if self.wiki and dataset == WIKI_VARIED:
            return "some"
        return "first" if dataset in self.wiki_corpora else self.corpora[dataset].labels

    def transe_of(self, model: Model) -> TransE:
        """Return the settings of TransE that hold for a model."""
        return model.transe or self.transe

    def entity_vectors_of(self, model: Model) -> EntityVectors:
        """Return the settings of the entity vectors that hold for a model."""
        return model.entity_vectors or self.entity_vectors

    def _reads_triples(self, model: Model) -> bool:
        needs = model.linker.needs
        reads_classes = model.type_words is not None and model.type_words.source == "classes"
        trains_transe = "transe" in needs and not self.transe_of(model).pretrained
        return "triples" in needs or reads_classes or trains_transe

    def _check_data(self) -> None:
        files = self.knowledge_base
        require(
            bool(self.wiki or self.start_from or self.corpora or files.entities or files.aliases),
            "the project needs a [wiki], a corpus in [corpora] or files in [knowledge_base]",
        )
        require(
            not self.start_from or not self._has_own_knowledge(),
            "start_from gives the knowledge base, the graph and the word vectors: remove [wiki], "
            "[wikidata], [knowledge_base], [mapping], [graph] and [word_vectors]",
        )
        require(
            not self.wiki or (files == KnowledgeBase() and not self.mapping.has_source),
            "[wiki] gives the knowledge base and the mapping: remove those two tables",
        )
        require(
            len(set(self.graphs)) == len(self.graphs),
            "graph.sources repeats a name: [wiki] takes `links`, and [wikidata] `wikidata`",
        )
        require(
            not self.corpora.keys() & self.wiki_corpora,
            "a corpus has the name of one of the wiki's",
        )

    def _has_own_knowledge(self) -> bool:
        has_files = self.knowledge_base != KnowledgeBase() or self.word_vectors != WordVectors()
        return has_files or bool(self.graphs) or self.has_mappings

    def _check_averages(self) -> None:
        scored = set(self.corpora_for("validation", "test"))
        for name, members in self.averages.items():
            require(
                name not in {*self.corpora, *self.wiki_corpora},
                f"averages.{name} has the name of a corpus",
            )
            require(
                bool(members) and set(members) <= scored,
                f"averages.{name} must list validation or test corpora",
            )

    def _check_sources(self, setting: str, sources: tuple[str, ...] | None) -> None:
        unknown = sorted(set(sources or ()) - set(self.sources))
        require(not unknown, f"{setting} names {unknown}, which graph.sources lacks")

    def _check_model(self, place: str, model: Model) -> None:
        """Refuse a model that needs something which the project cannot provide."""
        transe = self.transe_of(model)
        self._check_sources(f"{place}.transe.sources", transe.sources)
        for key, sources in model.linker.triple_sources.items():
            self._check_sources(f"{place}.{key}", sources)
        if model.linker.is_trained:
            message = f'{place} needs a corpus with role = "train" or "unlabelled"'
            require(bool(self.training), message)

        needs = model.linker.needs
        if self._reads_triples(model):
            require(bool(self.sources), f"{place} needs triples in [graph.sources]")
        if "mention_words" in needs:
            message = f"{place} needs mention_word_vectors.path"
            require(bool(self.mention_word_vectors.path), message)
        if "entity_vectors" in needs and self.entity_vectors_of(model).path:
            message = "entity_vectors.path needs the word_vectors.path that they were trained with"
            require(bool(self.word_vectors.path), message)


@dataclass(frozen=True)
class Embedding:
    """What `kgel embed` takes, with no project round it."""

    __pydantic_config__ = STRICT_SETTINGS

    transe: TransE
    device: Device = "auto"
    table: TableOptions = field(default_factory=TableOptions)
    """How to read the graph's tables."""


@dataclass(frozen=True)
class Lookup:
    """What `kgel map` takes."""

    __pydantic_config__ = STRICT_SETTINGS

    mapping: Mapping
