"""Where a project's data comes from."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator

from etl.io.tables.options import TableOptions
from kgel.config.settings.fields import WIKI_NAME, Name, OptionalSource, Source
from kgel_common.errors import require, require_positive

PARENTS_SOURCE = "parents"
"""The source of triples that the `parents` of the entity records make."""


@dataclass(frozen=True)
class Corpus:
    """`[corpora.NAME]`: documents to train or to score on."""

    path: Source
    """A file, folder or archive in [any format of corpora](data.md#corpora), or unlabelled text."""
    role: Literal["train", "unlabelled", "validation", "test"] = field(
        default="test", compare=False
    )
    """Models learn from `train` and `unlabelled`, and are chosen on `validation`."""
    candidates: OptionalSource = None
    """deep-ed's CSV with a candidate list for each mention. Without lists, aliases give them."""
    select: str = "*"
    """Keep the documents whose ids match this pattern, such as `*testb`."""
    member: str | None = None
    """The folder of one corpus, where `path` holds several."""
    keep_nil: bool | None = None
    """Train and score on NIL mentions too. Left out, that is done only for CCKS's format."""
    labels: Literal["all", "first", "some"] = field(default="all", compare=False)
    """Which mentions are labelled: `all`, each entity's `first` in a text, or only `some`.

    That decides [which scores](warehouse.md#scores) it gives on plain text.
    """


@dataclass(frozen=True)
class KnowledgeBaseTables:
    """How to read each of the knowledge base's files."""

    entities: TableOptions = field(default_factory=TableOptions)
    aliases: TableOptions = field(default_factory=TableOptions)
    people: TableOptions = field(default_factory=TableOptions)
    type_names: TableOptions = field(default_factory=TableOptions)


@dataclass(frozen=True)
class KnowledgeBase:
    """`[knowledge_base]`: the files that list the entities and their names."""

    entities: OptionalSource = None
    """[Entity records](data.md#the-knowledge-base) in JSON or a table, OBO, or SKOS."""
    languages: tuple[str, ...] = ()
    """The languages of the SKOS labels to read, such as `["de", "en"]`. Left out, all."""
    aliases: OptionalSource = None
    """A table of `alias`, `entity`, and `prior` or `count`. Left out, aliases are learnt."""
    people: OptionalSource = None
    """Titles of people, one on each line, besides the entities with the type PER."""
    type_names: OptionalSource = None
    """A table of each NIL `type` and its `name` in the texts' language, for RSVN."""
    tables: KnowledgeBaseTables = field(default_factory=KnowledgeBaseTables)
    """For each of the files above, [how to read it](data.md#table-settings)."""


@dataclass(frozen=True)
class Mapping:
    """`[mapping]`: where to learn each title's article and Wikidata item."""

    file: OptionalSource = None
    """Known pairs of `title` and `qid`. Only other titles are crawled."""
    table: TableOptions = field(default_factory=TableOptions)
    """[How to read](data.md#table-settings) `file`."""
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
        """The address of the live wiki, if the source is one."""
        return self.api or self.site

    @property
    def has_source(self) -> bool:
        """Whether there is anything to map titles with."""
        return bool(self.file or self.pages or self.dumps or self.url)


@dataclass(frozen=True)
class Dump:
    """Which dump of a wiki to download."""

    name: str | None = None
    """The wiki whose dump is to be downloaded, such as `simplewiki`."""
    date: Annotated[str, BeforeValidator(str)] = "latest"
    """The dump's date, as YYYYMMDD. `latest` is the newest complete one, looked for once a day."""
    server: str = "https://dumps.wikimedia.org"
    """Where to download from: Wikimedia's server, or a mirror of it."""
    contact: str | None = field(default=None, compare=False)
    """Your email address or web page, which Wikimedia requires. Left out, `$KGEL_CONTACT`."""
    wait_hours: float = field(default=12, compare=False)
    """How long to wait for a dump that is still being written."""


@dataclass(frozen=True)
class Wiki(Dump):
    """`[wiki]`: a wiki whose articles are the knowledge base, and whose links are the labels."""

    dumps: OptionalSource = None
    """In place of a download: an XML dump, or a folder of its parts and any SQL dumps."""
    held_out: float = 0.05
    """The share of the articles that is held out for validation, and again for the test."""
    most_held_out: int = 500
    """The most articles in the validation corpus, and in the test corpus."""
    most_training: int = 1000
    """The most articles that linkers train on, up to a third of all. They give no edges."""
    missing_page_links: int = 1
    """A title that the dump lacks is an entity if so many articles link to it. 0 means never."""
    infer_redirects: bool = True
    """Merge such a title into the entity that [its links show it to mean](dumps.md#entities)."""

    def __post_init__(self) -> None:
        require_positive(self, "most_held_out", "most_training")
        require(bool(self.name) != bool(self.dumps), "give one of name and dumps")
        require(
            bool(re.fullmatch(WIKI_NAME, self.name or "enwiki")), "name must be like simplewiki"
        )
        require(bool(re.fullmatch(r"latest|\d{8}", self.date)), "date must be YYYYMMDD or latest")
        require(self.missing_page_links >= 0, "missing_page_links must be 0 or more")
        require(0 < self.held_out < 0.5, "held_out must be between 0 and 0.5")


@dataclass(frozen=True)
class Wikidata:
    """`[wikidata]`: where to get the entities' triples, classes and names."""

    dump: OptionalSource = None
    """Wikidata's JSON dump or truthy N-Triples, or a folder of parts of either."""
    api: str | None = None
    """In place of `dump`, the URL of Wikidata's api.php. Only the entities' items are asked for."""
    language: str | None = None
    """The language of the labels and aliases. Left out, the wiki's, or else `mapping.language`."""
    refresh_days: float = 30
    """The API is asked anew once in each period of this length."""
    contact: str | None = field(default=None, compare=False)
    """Your contact for the API. Left out, `wiki.contact`, `mapping.contact` or `$KGEL_CONTACT`."""

    def __post_init__(self) -> None:
        require_positive(self, "refresh_days")
        require(bool(self.dump) != bool(self.api), "give one of dump and api")


@dataclass(frozen=True)
class Graph:
    """`[graph]`: the sources of triples."""

    sources: dict[Name, Source] = field(default_factory=dict)
    """By name: a table of triples, RDF, or a folder in OpenKE's or DGL-KE's layout."""
    tables: dict[Name, TableOptions] = field(default_factory=dict)
    """By a source's name, [how to read](data.md#table-settings) its tables."""
    keep: Literal["both", "either"] = "both"
    """Keep the triples with both ends among the entities, as the paper does, or with either."""

    def __post_init__(self) -> None:
        unknown = sorted(self.tables.keys() - self.sources.keys())
        require(not unknown, f"tables names {unknown}, which graph.sources lacks")
