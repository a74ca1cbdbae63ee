"""What kgel.toml can say.

Every `Path` here is a source, which a stage's key follows by content. A field with
`compare=False` changes how a stage runs but not what it makes.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    StringConstraints,
    ValidationInfo,
)

from kg.config import RECIPES, TransEConfig
from kg.errors import require, require_positive
from modelling.best.config import BestConfig
from modelling.config import LinkerConfig
from modelling.crf.config import CrfConfig
from modelling.rsvn.config import RsvnConfig
from modelling.vectors.config import EntityVectorConfig, TypeWordConfig

WIKI_NAME = r"[a-z][a-z0-9_]*wik[a-z]+"
ROLES = ("train", "validation", "test")
PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly", "@once")


def _locate(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context(str(path))) if info.context else path


def _name_or_folder(name: Any, info: ValidationInfo) -> str | Path:
    """A folder becomes a source, so that a change to it is noticed."""
    require(isinstance(name, str), "expected a model's name or a folder")
    path = _locate(Path(name), info)
    return path if path.is_absolute() and (path.is_dir() or Path(name).is_absolute()) else name


def _schedule(line: str | None) -> str | None:
    require(
        not line or len(line.split()) == 5 or line in PRESETS,
        f"schedule must be a cron line of five fields, or one of {', '.join(PRESETS)}",
    )
    return line


def _norm(value: Any) -> Any:
    return {"l1": 1, "l2": 2, "1": 1, "2": 2}.get(str(value).lower(), value)


Source = Annotated[Path, AfterValidator(_locate)]
OptionalSource = Annotated[Source | None, BeforeValidator(lambda path: path or None)]
"""TOML has no null, so "" takes back a path that was given elsewhere."""
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
Encoder = Annotated[Any, AfterValidator(_name_or_folder)]
Schedule = Annotated[str | None, AfterValidator(_schedule)]
Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Corpus:
    path: Source
    """CoNLL, JSON lines, CCKS, deep-ed's CSV, WNED's folder or archive, or unlabelled text."""
    role: Literal["train", "unlabelled", "validation", "test"] = field(
        default="test", compare=False
    )
    """Models learn from `train` and `unlabelled`, and are chosen on `validation`."""
    candidates: OptionalSource = None
    """deep-ed's CSV with a candidate list for each mention. Without lists, aliases give them."""
    select: str = "*"
    """Keep the documents whose ids match this pattern, such as `*testb`."""
    member: str | None = None
    """The folder of one WNED set, where `path` holds several."""
    keep_nil: bool | None = None
    """Train and score on NIL mentions too. Left out, only in CCKS's format."""


@dataclass(frozen=True)
class KnowledgeBase:
    entities: OptionalSource = None
    """Entity records: `entity`, and any of `name`, `aliases`, `description`, `types`, `qid`."""
    aliases: OptionalSource = None
    """A table of `alias`, `entity`, and `prior` or `count`. Left out, aliases are learnt."""
    people: OptionalSource = None
    """Titles of people, one on each line, besides the entities with the type PER."""
    type_names: OptionalSource = None
    """A table of each NIL `type` and its `name` in the texts' language, for RSVN."""


@dataclass(frozen=True)
class Mapping:
    file: OptionalSource = None
    """Known pairs of `title` and `qid`. Only other titles are crawled."""
    api: str | None = None
    """The URL of a wiki's api.php."""
    site: str | None = None
    """The URL of a wiki whose article HTML is to be crawled."""
    pages: OptionalSource = None
    """A folder of saved `Title.html` files."""
    dumps: OptionalSource = None
    """A folder with the wiki's SQL dumps of `page`, `page_props` and `redirect`."""
    language: str = "en"
    """The wiki's language code, which decides how a title's first letter is capitalised."""
    refresh_days: float = 30
    """A live wiki is crawled anew once in each period of this length."""
    contact: str | None = field(default=None, compare=False)
    """Your email address or web page, which Wikimedia requires. Left out, `$KGEL_CONTACT`."""
    requests_per_minute: float | None = field(default=None, compare=False)
    """Left out, 200 for the API and 600 for HTML. Wikimedia's own hosts never get more."""

    def __post_init__(self) -> None:
        require_positive(self, "refresh_days", "requests_per_minute")
        given = [source for source in (self.api, self.site, self.pages, self.dumps) if source]
        require(len(given) < 2, "give only one of api, site, pages and dumps")

    @property
    def url(self) -> str | None:
        return self.api or self.site

    @property
    def has_source(self) -> bool:
        return bool(self.file or self.pages or self.dumps or self.url)


@dataclass(frozen=True)
class Dump:
    name: str | None = None
    """The wiki whose dump is to be downloaded, such as `simplewiki`."""
    date: Annotated[str, BeforeValidator(str)] = "latest"
    """As YYYYMMDD. `latest` is the newest complete dump, which is looked for once a day."""
    server: str = "https://dumps.wikimedia.org"
    """Or a mirror."""
    contact: str | None = field(default=None, compare=False)
    """Your email address or web page, which Wikimedia requires. Left out, `$KGEL_CONTACT`."""
    wait_hours: float = field(default=12, compare=False)
    """How long to wait for a dump that is still being written."""


@dataclass(frozen=True)
class Wiki(Dump):
    dumps: OptionalSource = None
    """In place of a download: an XML dump, or a folder of its parts and any SQL dumps."""
    held_out: float = 0.05
    """The share of the articles that is held out for validation, and again for the test."""
    most_held_out: int = 1000
    """The most articles in each of those."""
    most_training: int = 10_000
    """The most articles in the training corpus. All but the held-out give priors and edges."""

    def __post_init__(self) -> None:
        require_positive(self, "most_held_out", "most_training")
        require(bool(self.name) != bool(self.dumps), "give one of name and dumps")
        require(
            bool(re.fullmatch(WIKI_NAME, self.name or "enwiki")), "name must be like simplewiki"
        )
        require(bool(re.fullmatch(r"latest|\d{8}", self.date)), "date must be YYYYMMDD or latest")
        require(0 < self.held_out < 0.5, "held_out must be between 0 and 0.5")


@dataclass(frozen=True)
class Wikidata:
    dump: OptionalSource = None
    """Wikidata's JSON dump or truthy N-Triples, or a folder of parts of either."""
    api: str | None = None
    """Or the URL of its api.php, which is asked only for the knowledge base's items."""
    language: str | None = None
    """Of the labels and aliases. Left out, that of `wiki.name`, or else `mapping.language`."""
    refresh_days: float = 30
    """The API is asked anew once in each period of this length."""
    contact: str | None = field(default=None, compare=False)
    """Left out, `wiki.contact`, `mapping.contact` or `$KGEL_CONTACT`."""

    def __post_init__(self) -> None:
        require_positive(self, "refresh_days")
        require(bool(self.dump) != bool(self.api), "give one of dump and api")


@dataclass(frozen=True)
class Graph:
    sources: dict[Name, Source] = field(default_factory=dict)
    """By name: OpenKE's layout as a folder or zip, or a file of head, relation and tail."""
    keep: Literal["both", "either"] = "both"
    """Keep the triples with both ends among the entities, as the paper does, or with either."""


@dataclass(frozen=True)
class TransE(TransEConfig):
    norm: Annotated[Literal[1, 2], BeforeValidator(_norm)] = TransEConfig.norm
    recipe: str = field(default="default", compare=False)
    """A named set of these settings, which any that are given here override."""
    sources: tuple[str, ...] | None = None
    """The sources of triples to train on. Left out, all of them."""
    pretrained: OptionalSource = None
    """A folder of vectors in DGL-KE's or OpenKE's layout, to use in place of training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.recipe in RECIPES, f"recipe must be one of {', '.join(RECIPES)}")


@dataclass(frozen=True)
class VectorFile:
    path: OptionalSource = None
    """word2vec's or GloVe's text, word2vec's `.bin`, or a `.npy`. Left out, kgel makes its own."""
    keys: OptionalSource = None
    """For a `.npy`, the file that names its rows, such as mulrel-nel's `dict.word`."""


@dataclass(frozen=True)
class WordVectors(VectorFile):
    encoder: Encoder | None = None
    """With no `path`: a Hugging Face model, or a folder with one, to encode the words with."""
    dim: int = 300
    """With neither: the most dimensions."""

    def __post_init__(self) -> None:
        require_positive(self, "dim")
        require(not (self.path and self.encoder), "give only one of path and encoder")


@dataclass(frozen=True)
class EntityVectors(EntityVectorConfig, VectorFile):
    pass


@dataclass(frozen=True)
class AnyModel(LinkerConfig):
    seeds: tuple[int, ...] = (1,)
    """The model is trained once with each. The first is the one that links."""
    swept: dict[str, Any] = field(default_factory=dict)  # Filled in from the model's `sweep`.

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[misc]
        distinct = len(set(self.seeds)) == len(self.seeds) > 0
        require(distinct, "seeds must be a list of different numbers")
        require(all(0 <= seed < 2**31 for seed in self.seeds), "seeds must be from 0 to 2^31")


@dataclass(frozen=True)
class CrfModel(AnyModel, CrfConfig):
    kind: Literal["prior", "ment-norm", "rel-norm", "kgel"] = "kgel"
    transe: TransE = field(default_factory=TransE)
    """Changes to `[transe]` for this model alone."""
    entity_vectors: EntityVectors = field(default_factory=EntityVectors)
    """Changes to `[entity_vectors]` for this model alone."""
    type_words: TypeWordConfig | None = None
    """Blend the entity vectors with type words (FGS2EE). `{}` takes the defaults."""


@dataclass(frozen=True)
class BestModel(AnyModel, BestConfig):
    kind: Literal["best"] = "best"
    transe: TransE = field(default_factory=TransE)
    """Changes to `[transe]` for this model alone."""


@dataclass(frozen=True)
class RsvnModel(AnyModel, RsvnConfig):
    kind: Literal["rsvn"] = "rsvn"
    encoder: Encoder = RsvnConfig.encoder


Model = CrfModel | BestModel | RsvnModel


@dataclass(frozen=True)
class Promotion:
    model: str | None = None
    """The model that may become the default. Left out, `best`, or else the last in the file."""
    tolerance: float = 0.005
    """How far its validation accuracy may be below that of the present default."""

    def __post_init__(self) -> None:
        require(0 <= self.tolerance <= 1, "tolerance must be from 0 to 1")


@dataclass(frozen=True)
class Annotate:
    inbox: OptionalSource = None
    """A folder of text files and JSON lines for `kgel_annotate` to link."""
    schedule: Schedule = "@hourly"
    """When it looks there."""
    ner: Encoder | None = None
    """A Hugging Face model that finds the mentions. Left out, the aliases do."""
    relink: bool = False
    """Link every file again whenever the default model changes."""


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
    promotion: Promotion = field(default_factory=Promotion)
    annotate: Annotate = field(default_factory=Annotate)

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


@dataclass(frozen=True)
class Lookup:
    """What `kgel map` takes."""

    __pydantic_config__ = Project.__pydantic_config__

    mapping: Mapping
