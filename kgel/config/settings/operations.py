"""How a project is run: its checks, promotion, inbox, alerts and timeouts."""

from dataclasses import dataclass
from typing import Literal

from kgel.config.settings.fields import Command, Encoder, OptionalSource, Schedule, WebUrl
from kgel_common.errors import require

MAX_TIMEOUT_HOURS = 24 * 366
"""A year. A longer timeout is a slip of the pen, and Airflow's dates could overflow with it."""

Level = Literal["fail", "warn"]


@dataclass(frozen=True)
class Checks:
    """`[checks]`: whether each check of the data stops a run from publishing, or only warns."""

    unique_keys: Level = "fail"
    """Each table's key is unique, and never null."""
    references: Level = "fail"
    """No row points to a document, a mention or an entity that is not there."""
    offsets: Level = "fail"
    """Each mention is the text between its offsets."""
    mapping_coverage: Level = "fail"
    """The share of titles with a QID has not dropped since the last published run."""
    candidate_recall: Level = "fail"
    """Each corpus's candidate recall has not dropped since that run. A test set only warns."""
    known_aliases: Level = "fail"
    """At most 5% of the alias table's rows name an entity that the knowledge base lacks."""
    known_labels: Level = "warn"
    """Each label is an entity of the knowledge base. A test set only warns."""
    unique_qids: Level = "warn"
    """No two entities have one QID."""
    unique_ids: Level = "warn"
    """No new document of the inbox has the id of another. Both are kept, even if this fails."""
    most_drop: float = 0.05
    """How far `mapping_coverage` and `candidate_recall` may drop and still pass."""

    def __post_init__(self) -> None:
        require(0 <= self.most_drop <= 1, "most_drop must be from 0 to 1")


@dataclass(frozen=True)
class Promotion:
    """`[promotion]`: which model may replace the default, and on what terms."""

    model: str | None = None
    """The model that may become the default. Left out, `best`, or else the last in the file."""
    tolerance: float = 0.005
    """How far each score of a new model or knowledge base may be below the default's."""

    def __post_init__(self) -> None:
        require(0 <= self.tolerance <= 1, "tolerance must be from 0 to 1")


@dataclass(frozen=True)
class Annotate:
    """`[annotate]`: a folder whose new documents are stored and linked."""

    inbox: OptionalSource = None
    """A folder of text files and JSON lines for `kgel_annotate` to link."""
    schedule: Schedule = "@hourly"
    """When `kgel_annotate` looks for new files."""
    ner: Encoder | None = None
    """A Hugging Face model that finds the inbox's mentions, in place of the model's detector."""
    relink: bool = False
    """Link every stored document again whenever the default model changes."""
    global_ids: bool = False
    """An `id` means one document in all files, so a known id always brings a new version."""


@dataclass(frozen=True)
class Alerts:
    """`[alerts]`: who is told of a failed run, a failed check or a refused promotion."""

    webhook: WebUrl | None = None
    """A URL that each alert is posted to, as JSON."""
    command: Command | None = None
    """A program and its arguments, which gets each alert on standard input. No shell runs it."""
    folder: str = "."  # The project's, where the command runs. It is filled in.


@dataclass(frozen=True)
class Timeouts:
    """`[timeouts]`: how long Airflow lets one try of a task take."""

    data: float = 24
    """Hours for one try of a task that reads or joins data, or scores a model."""
    live: float = 72
    """Hours for one try of a task that crawls or downloads. The next goes on where it stopped."""
    training: float = 72
    """Hours for one try of a task that trains vectors or a linker."""
    annotate: float = 6
    """Hours for linking the inbox. What is linked by then is kept."""
    bookkeeping: float = 4
    """Hours for each of the tasks `start`, `check`, `publish` and `report`."""

    def __post_init__(self) -> None:
        for name, hours in vars(self).items():
            require(0 < hours <= MAX_TIMEOUT_HOURS, f"{name} must be above 0, and at most a year")
