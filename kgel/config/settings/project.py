"""A whole project, and what the commands that need none take."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Discriminator

from etl.io.tables.options import TableOptions
from kgel.config.settings.fields import (
    ROLES,
    Command,
    Device,
    Encoder,
    Name,
    OptionalSource,
    Schedule,
    WebUrl,
)
from kgel.config.settings.models import (
    BestModel,
    CrfModel,
    EntityVectors,
    Model,
    TransE,
    VectorFile,
    WordVectors,
)
from kgel.config.settings.sources import Corpus, Graph, KnowledgeBase, Mapping, Wiki, Wikidata
from kgel_common.errors import require

MAX_TIMEOUT_HOURS = 24 * 366


@dataclass(frozen=True)
class Promotion:
    model: str | None = None
    """The model that may become the default. Left out, `best`, or else the last in the file."""
    tolerance: float = 0.005
    """How far its accuracy, or that with a new knowledge base, may be below the default's."""

    def __post_init__(self) -> None:
        require(0 <= self.tolerance <= 1, "tolerance must be from 0 to 1")


Level = Literal["fail", "warn"]


@dataclass(frozen=True)
class Checks:
    unique_keys: Level = "fail"
    """Each table's key is unique, and never null."""
    references: Level = "fail"
    """No row points to a document, a mention or an entity that is not there."""
    offsets: Level = "fail"
    """Each mention is the text between its offsets."""
    mapping_coverage: Level = "fail"
    """The share of titles with a QID has not dropped since the last published run."""
    candidate_recall: Level = "fail"
    """Nor has the share of mentions with their entity among the candidates. Test sets only warn."""
    known_aliases: Level = "fail"
    """At most 5% of the alias table's rows name an entity that the knowledge base lacks."""
    known_labels: Level = "warn"
    """Each label is an entity of the knowledge base. A test set only warns."""
    unique_qids: Level = "warn"
    """No two entities have one QID."""
    unique_ids: Level = "warn"
    """No new document of the inbox has the id of another. Both are kept, even if this fails."""
    most_drop: float = 0.05
    """How far coverage and recall may drop."""

    def __post_init__(self) -> None:
        require(0 <= self.most_drop <= 1, "most_drop must be from 0 to 1")


@dataclass(frozen=True)
class Annotate:
    inbox: OptionalSource = None
    """A folder of text files and JSON lines for `kgel_annotate` to link."""
    schedule: Schedule = "@hourly"
    """When it looks there."""
    ner: Encoder | None = None
    """A Hugging Face model that finds the mentions. Left out, the aliases do."""
    relink: bool = False
    """Link every stored document again whenever the default model changes."""
    global_ids: bool = False
    """An `id` means one document in all files, so a known id always brings a new version."""


@dataclass(frozen=True)
class Alerts:
    webhook: WebUrl | None = None
    """A URL that each alert is posted to, as JSON."""
    command: Command | None = None
    """A program and its arguments, which gets that JSON on standard input. No shell runs it."""
    folder: str = "."  # The project's, where the command runs. It is filled in.


@dataclass(frozen=True)
class Timeouts:
    data: float = 24
    """Hours for one try of a task that reads or joins data, or scores a model."""
    live: float = 72
    """Hours for one that crawls or downloads. The next try goes on where it stopped."""
    training: float = 72
    """Hours for one that trains vectors or a linker."""
    annotate: float = 6
    """Hours for linking the inbox. What it has linked by then is kept."""
    bookkeeping: float = 4
    """Hours for `start`, `check`, `publish` and `report`."""

    def __post_init__(self) -> None:
        for name, hours in vars(self).items():
            require(0 < hours <= MAX_TIMEOUT_HOURS, f"{name} must be above 0, and at most a year")


@dataclass(frozen=True)
class Project:
    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    name: str
    """A workspace belongs to the project of one name."""
    workspace: Path
    """Where everything is stored. Left out, `workspace` beside this file."""
    schedule: Schedule = "0 3 * * 1"
    """When the first DAG runs: a cron line in UTC, or "" for only by hand."""
    device: Device = "auto"
    """`auto` uses CUDA when there is a GPU."""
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
    mention_word_vectors: VectorFile = field(default_factory=VectorFile)
    entity_vectors: EntityVectors = field(default_factory=EntityVectors)
    models: dict[Name, Annotated[Model, Discriminator("kind")]] = field(default_factory=dict)
    checks: Checks = field(default_factory=Checks)
    promotion: Promotion = field(default_factory=Promotion)
    annotate: Annotate = field(default_factory=Annotate)
    alerts: Alerts = field(default_factory=Alerts)
    timeouts: Timeouts = field(default_factory=Timeouts)

    def __post_init__(self) -> None:
        require(
            bool(
                self.wiki
                or self.corpora
                or self.knowledge_base.entities
                or self.knowledge_base.aliases
            ),
            "the project needs a [wiki], a corpus in [corpora] or files in [knowledge_base]",
        )
        require(
            not self.wiki
            or (self.knowledge_base == KnowledgeBase() and not self.mapping.has_source),
            "[wiki] gives the knowledge base and the mapping: remove those two tables",
        )
        require(
            len(set(self.sources)) == len(self.sources),
            "graph.sources repeats a name: [wiki] takes `links`, and [wikidata] `wikidata`",
        )
        require(
            not self.corpora.keys() & self.wiki_corpora,
            "a corpus has the name of one of the wiki's",
        )
        require(
            self.promotion.model in (None, *self.models),
            f"promotion.model is {self.promotion.model!r}, which is not among the models",
        )
        require(bool(self.models or not self.annotate.inbox), "[annotate] needs a model")
        for name, members in self.averages.items():
            scored = set(self.corpora_for("validation", "test"))
            require(
                name not in {*self.corpora, *self.wiki_corpora},
                f"averages.{name} has the name of a corpus",
            )
            require(
                bool(members) and set(members) <= scored,
                f"averages.{name} must list validation or test corpora",
            )
        chosen = {"transe.sources": self.transe.sources}
        for name, model in self.models.items():
            if isinstance(model, CrfModel | BestModel):
                chosen[f"models.{name}.transe.sources"] = model.transe.sources
            if isinstance(model, CrfModel):
                chosen[f"models.{name}.related_sources"] = model.related_sources
        for place, sources in chosen.items():
            unknown = sorted(set(sources or ()) - set(self.sources))
            require(not unknown, f"{place} names {unknown}, which graph.sources lacks")
        for name, model in self.models.items():
            self._check_needs(f"models.{name}", model)

    def _check_needs(self, place: str, model: Model) -> None:
        if not model.is_trained:
            return
        require(bool(self.training), f'{place} needs a corpus with role = "train" or "unlabelled"')
        if not isinstance(model, CrfModel):
            return
        from_classes = model.type_words is not None and model.type_words.source == "classes"
        trains_transe = "transe" in model.needs and not model.transe.pretrained
        if "triples" in model.needs or from_classes or trains_transe:
            require(bool(self.sources), f"{place} needs triples in [graph.sources]")
        require(
            bool(self.word_vectors.path or not model.entity_vectors.path),
            "entity_vectors.path needs the word_vectors.path that they were trained with",
        )

    @property
    def wiki_corpora(self) -> dict[str, str]:
        """Their roles, by name."""
        return {f"wiki-{role}": role for role in ROLES if self.wiki}

    @property
    def sources(self) -> list[str]:
        """The names of all the sources of triples."""
        implied = {"links": self.wiki, "wikidata": self.wikidata}
        return sorted([*self.graph.sources, *(name for name, given in implied.items() if given)])

    @property
    def training(self) -> list[str]:
        return self.corpora_for("train", "unlabelled")

    @property
    def promotion_corpora(self) -> list[str]:
        """The corpora that promotion scores on: validation, or else part of the training ones."""
        return self.corpora_for("validation") or self.training

    @property
    def challenger(self) -> str | None:
        """The model that each run offers for promotion."""
        usual = "best" if "best" in self.models else next(reversed(self.models), None)
        return self.promotion.model or usual

    def corpora_for(self, *roles: str) -> list[str]:
        given = {name: corpus.role for name, corpus in self.corpora.items()}
        return sorted(name for name, role in (given | self.wiki_corpora).items() if role in roles)


@dataclass(frozen=True)
class Embedding:
    """What `kgel embed` takes, with no project round it."""

    __pydantic_config__ = Project.__pydantic_config__

    transe: TransE
    device: Device = "auto"
    table: TableOptions = field(default_factory=TableOptions)
    """How to read the graph's tables."""


@dataclass(frozen=True)
class Lookup:
    """What `kgel map` takes."""

    __pydantic_config__ = Project.__pydantic_config__

    mapping: Mapping
