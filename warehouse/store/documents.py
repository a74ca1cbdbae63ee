"""The document store: every document that came through the inbox, with its links.

Unlike an artifact, it cannot be rebuilt. It is only added to, and only `kgel forget` takes
anything out. The first tables here are what it holds, and the last are the views over them.
"""

from pathlib import Path

from warehouse.schema import tables as t
from warehouse.schema.declaration import Column, table
from warehouse.store.segments import Segments
from warehouse.store.workspace import Workspace

WRITER = "annotate"
"""The stage that adds to the store. The view `rejects` shows the bad lines as that stage's."""
ROWS_PER_APPEND = 1 << 32
"""A row's number is its append's number times this, plus its place, so no count is ever kept."""

_RUN_ID = Column("run_id", "VARCHAR", "The run that read the file.")
_LINKING_RUN_ID = Column("run_id", "VARCHAR", "The run that linked the document.")
_FILE = Column("file", "VARCHAR", "The file's path within the inbox, when it was read.")
_LINE = Column("line", "BIGINT", "The document's line in its file, from 1.")
_VERSION = Column("version", "VARCHAR", "The SHA-256 of the document's file as it was read.")
_DOC_ID = Column(
    "doc_id",
    "VARCHAR",
    "The document's `id`, or else its file and line. "
    "If another document has that, `~` and a hash follow.",
)
_ID = Column("id", "VARCHAR", "The document's `id` as it was given. Null if it has none.")
_EXTRA = Column("extra", "VARCHAR", "The document's fields but id, text and mentions, as JSON.")
_PACKAGE = Column("artifact", "VARCHAR", "The id of the packaged model that made the links.")
_READ_AT = Column("read_at", "BIGINT", "When the file was read, in nanoseconds since 1970.")
_ENTRY = Column("entry", "BIGINT", "The number of one version of a document.")
_LINKING = Column("linking", "BIGINT", "The number of one linking of one version.")
_SHA256 = Column("sha256", "VARCHAR", "The file's SHA-256. Null if it could not be read.")
_ERROR = Column("error", "VARCHAR", "Why the file, or its first bad line, could not be read.")
_COUNT = Column("documents", "BIGINT", "The number of documents in the file.")
_LINK = (
    *t.MENTIONS.select("start_offset", "end_offset", "mention"),
    Column("entity", "VARCHAR", "The entity that the mention was linked to. Null for NIL."),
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
    Column("signature", "VARCHAR", "The file's size and times. Null if too fresh to trust."),
    Column("origin", "VARCHAR", "The name that the file first came under, if it was moved."),
    Column("is_change", "BOOLEAN", "False if only the file's signature is new."),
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
    Column("fingerprint", "VARCHAR", "A hash of the document's id, text and other fields."),
    Column("occurrence", "INTEGER", "How often the file has had this fingerprint so far, from 1."),
    Column("characters", "INTEGER", "The length of the document's text."),
    t.TEXT,
    _EXTRA,
    Column(
        "mentions",
        "VARCHAR",
        "The mentions that were given, as JSON. Null if they are to be found.",
    ),
    _READ_AT,
    _RUN_ID,
)
LINKINGS = table(
    "linkings",
    "Each time that a version of a document was linked.",
    _LINKING,
    _ENTRY,
    t.MODEL,
    _PACKAGE,
    Column("linked_at", "BIGINT", "When the run chose the model, in nanoseconds since 1970."),
    _LINKING_RUN_ID,
)
FOUND_LINKS = table("found_links", "The mentions that each linking found.", _LINKING, *_LINK)
BAD_LINES = table(
    "bad_lines",
    "The lines of the inbox's files that could not be used.",
    _RUN_ID,
    *t.REJECTS.columns,
)
STORED = (ARRIVALS, VERSIONS, LINKINGS, FOUND_LINKS, BAD_LINES)

INBOX_FILES = table(
    "inbox_files",
    "Every file that has been in the inbox, as it was last read.",
    _FILE,
    _SHA256,
    _ERROR,
    Column("version", "VARCHAR", "The SHA-256 of the file when it last had documents."),
    Column("arrival", "BIGINT", "The file's place in the order in which files came."),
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
    t.TEXT,
    _LINKING_RUN_ID,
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
    _LINKING_RUN_ID,
)
VIEWS = (INBOX_FILES, LINKED_DOCUMENTS, LINKS)
"""The views that analysts see. The SQL of each is in `warehouse/catalog/views`."""


def document_store(workspace: Workspace, root: Path | None = None) -> Segments:
    """Return the workspace's store, or a copy of it in `root`."""
    return Segments(root or workspace.documents, STORED, workspace.root)
