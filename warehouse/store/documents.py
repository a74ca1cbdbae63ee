"""The document store: every document that came through the inbox, with its links.

Unlike an artifact, it cannot be rebuilt. It is only added to, and only `kgel forget` takes
anything out. The first tables here are what it holds, and the last are the views over them.
"""

from pathlib import Path

from warehouse.schema import tables as t
from warehouse.schema.declaration import Column, table
from warehouse.store.segments import Segments
from warehouse.store.workspace import Workspace

ROWS_PER_APPEND = 1 << 32
"""A row's number is its append's number times this, plus its place, so no count is ever kept."""

_RUN_ID = Column("run_id", "VARCHAR", "The run that read it.")
_FILE = Column("file", "VARCHAR", "The file's name within the inbox, when it was read.")
_LINE = Column("line", "BIGINT", "Its line in the file.")
_VERSION = Column("version", "VARCHAR", "The SHA-256 of the file as it was read.")
_DOC_ID = Column(
    "doc_id",
    "VARCHAR",
    "The document's `id`, or else its file and line. If another has that, `~` and a hash follow.",
)
_ID = Column("id", "VARCHAR", "Its `id` as given. Null if it has none.")
_EXTRA = Column("extra", "VARCHAR", "The document's other fields, as JSON.")
_TEXT = Column("text", "VARCHAR", "The whole text.")
_PACKAGE = Column("artifact", "VARCHAR", "The package of the model that linked it.")
_READ_AT = Column("read_at", "BIGINT", "When the file was read, in nanoseconds since 1970.")
_ENTRY = Column("entry", "BIGINT", "The number of one version of a document.")
_LINKING = Column("linking", "BIGINT", "The number of one linking of one version.")
_SHA256 = Column("sha256", "VARCHAR", "The file's SHA-256. Null if it could not be read.")
_ERROR = Column("error", "VARCHAR", "Why it, or its first bad line, could not be read.")
_COUNT = Column("documents", "BIGINT", "How many documents it has.")
_LINK = (
    *t.MENTIONS.columns[3:6],
    Column("entity", "VARCHAR", "What it means. Null for NIL."),
    t.QID,
    t.CONFIDENCE,
    t.NIL_TYPE,
)

ARRIVALS = table(
    "arrivals",
    "Each time that a file of the inbox was read.",
    _FILE,
    _SHA256,
    Column("modified", "BIGINT", "The file's own time, in nanoseconds. A move keeps it."),
    Column("signature", "VARCHAR", "Its size and times. Null if they were too fresh to trust."),
    Column("origin", "VARCHAR", "The name that it first came under, if it was moved."),
    Column("is_change", "BOOLEAN", "False if only its signature is new."),
    _ERROR,
    _COUNT,
    _READ_AT,
    _RUN_ID,
)
VERSIONS = table(
    "versions",
    "Each version of each document. Of a forgotten one, only the place and fingerprint are left.",
    _ENTRY,
    _DOC_ID,
    _ID,
    _FILE,
    _LINE,
    _VERSION,
    Column("fingerprint", "VARCHAR", "A hash of its id, text and other fields."),
    Column("occurrence", "INTEGER", "Its place among those of its file with that fingerprint."),
    Column("characters", "INTEGER", "The length of its text."),
    _TEXT,
    _EXTRA,
    Column(
        "mentions", "VARCHAR", "Those that came with it, as JSON. Null if they are to be found."
    ),
    _READ_AT,
    _RUN_ID,
)
LINKINGS = table(
    "linkings",
    "Each time that a version was linked.",
    _LINKING,
    _ENTRY,
    t.MODEL,
    _PACKAGE,
    Column("linked_at", "BIGINT", "When its run chose the model, in nanoseconds since 1970."),
    Column("run_id", "VARCHAR", "The run that linked it."),
)
FOUND_LINKS = table("found_links", "The mentions that each linking found.", _LINKING, *_LINK)
BAD_LINES = table("bad_lines", "The inbox's rejects.", _RUN_ID, *t.REJECTS.columns)
STORED = (ARRIVALS, VERSIONS, LINKINGS, FOUND_LINKS, BAD_LINES)

INBOX_FILES = table(
    "inbox_files",
    "Every file that has been in the inbox, as it was last read.",
    _FILE,
    _SHA256,
    _ERROR,
    Column("version", "VARCHAR", "The SHA-256 of its last version that had documents."),
    Column("arrival", "BIGINT", "Its place in the order in which files came."),
    _COUNT,
    _PACKAGE,
    _RUN_ID,
)
LINKED_DOCUMENTS = table(
    "linked_documents",
    "The inbox's documents, each in its latest version.",
    _DOC_ID,
    _FILE,
    _LINE,
    _EXTRA,
    t.MODEL,
    _VERSION,
    _TEXT,
    LINKINGS.columns[-1],
    _ID,
)
LINKS = table(
    "links",
    "The mentions in the inbox's documents, each document in its latest version.",
    _DOC_ID,
    *_LINK,
    _FILE,
    _LINE,
    _EXTRA,
    t.MODEL,
    LINKINGS.columns[-1],
)
VIEWS = (INBOX_FILES, LINKED_DOCUMENTS, LINKS)
"""The SQL of each is in `views/`."""


def document_store(workspace: Workspace, root: Path | None = None) -> Segments:
    """Return the workspace's store, or a copy of it in `root`."""
    return Segments(root or workspace.documents, STORED, workspace.root)
