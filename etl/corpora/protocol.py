"""What a corpus format is given, and what its module must provide."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from etl.corpora.documents import Document
from etl.io.archives import unpack
from etl.io.file_types import JSON, format_of
from etl.io.files import first_filled_line, plain_name
from etl.io.read_log import ReadLog

FOLDER = "a folder"
"""The file type of a folder, and of a tar or a zip of one."""
TEXT = (None, JSON)
"""The file types of JSON, and of any text that `etl.io.file_types` has no name for."""
_ARCHIVE_SUFFIXES = (".tar", ".tgz", ".zip")


@dataclass(frozen=True)
class CorpusSource:
    """The file or folder that a corpus is read from. `close` deletes whatever it has unpacked."""

    path: Path
    member: str | None = None
    """The folder of one corpus, where `path` holds several."""
    _unpacked: ExitStack = field(default_factory=ExitStack, init=False, repr=False, compare=False)

    @cached_property
    def file_type(self) -> str | None:
        """`FOLDER`, or else what `etl.io.file_types.format_of` calls the file, such as "XML"."""
        if self.path.is_dir() or plain_name(self.path).endswith(_ARCHIVE_SUFFIXES):
            return FOLDER
        return format_of(self.path)

    @cached_property
    def first_line(self) -> str:
        """The first line of a text file that is not blank, or "" if there is none."""
        return first_filled_line(self.path)[1]

    @cached_property
    def folder(self) -> Path:
        """The files of a `FOLDER`, or of its `member`. An archive is unpacked on first use."""
        root = self.path
        if not root.is_dir():
            root = Path(self._unpacked.enter_context(TemporaryDirectory()))
            unpack(self.path, root)
        return root / (self.member or "")

    def name_of(self, file: Path) -> Path:
        """Return what messages call `folder` or a file in it, which may be in an archive."""
        return self.path / (self.member or "") / file.relative_to(self.folder)

    def close(self) -> None:
        """Delete what was unpacked."""
        self._unpacked.close()


@dataclass(frozen=True)
class CorpusFormat:
    """How one format is recognised and read. A format's module holds one, named `FORMAT`."""

    name: str
    """What it is called in the message that lists the formats that kgel takes."""
    recognises: Callable[[CorpusSource], bool]
    """Tells whether a source is in this format. It is asked only about one of `file_types`."""
    read: Callable[[CorpusSource, ReadLog], Iterator[Document]]
    """Yields the documents, NIL mentions and all.

    It counts each row in the log and rejects a bad one there. If it cannot go on, it raises an
    `InputError` that names the file. `etl.io.files.numbered_lines` opens compressed files too, and
    `CorpusSource.folder` archives.
    """
    example: Mapping[str, str | bytes]
    """A tiny corpus for the tests, as the content of each file by its name.

    It has one document, whose only mention is `Cork`, with the entity `Cork_(city)`.
    """
    file_types: tuple[str | None, ...] = TEXT
    """The values of `CorpusSource.file_type` that it may have."""
    keeps_nil: bool = False
    """Whether NIL mentions are kept, unless the user sets `keep_nil`."""
    hint: str | None = None
    """A sentence for the message that lists the formats, which stands in place of `name`."""
