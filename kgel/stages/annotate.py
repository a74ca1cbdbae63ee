"""Link the inbox's new and changed files.

The artifact holds only their links, and the state of every file that was ever there.
"""

import json
import logging
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from etl.errors import InputError
from etl.requests import read_requests
from kg.errors import ModelError
from kgel.errors import one_line
from kgel.inbox import Inbox
from kgel.job import Job
from kgel.linker import Linker, batches
from warehouse import tables as t
from warehouse.artifacts import Artifact
from warehouse.files import file_hash

log = logging.getLogger("kgel")
Row = dict[str, Any]


def build(
    job: Job,
    package: Artifact,
    inbox: Inbox,
    model: str,
    ner: str | None,
    relink: Literal["never", "stale", "always"],
) -> None:
    earlier = Artifact(Path(inbox.earlier)).read(t.INBOX_FILES).to_pylist() if inbox.earlier else []
    state = {row["file"]: row for row in earlier}
    arrival = max((row["arrival"] or 0 for row in earlier), default=0)

    def is_due(row: Row, sha256: str) -> bool:
        is_stale = relink == "stale" and row["artifact"] != package.id and not row["error"]
        return row["sha256"] != sha256 or is_stale or relink == "always"

    due = [n for n, sha256 in inbox.files.items() if n not in state or is_due(state[n], sha256)]
    linker = Linker(package.path, ner, job.wanted_device) if due else None
    documents, links = [t.LINKED_DOCUMENTS.of([])], [t.LINKS.of([])]
    for done, name in enumerate(due):
        assert linker
        job.report(done, len(due))
        path, sha256 = Path(inbox.folder, name), inbox.files[name]
        row = state.get(name, dict.fromkeys(t.INBOX_FILES.names)) | {"file": name, "sha256": sha256}
        try:
            found = _link(linker, path, name, {"file": name, "version": sha256, "model": model})
            if file_hash(path) != sha256:
                continue  # It is still being written, so it is the next run's.
        except (InputError, ModelError, FileNotFoundError) as error:
            log.warning("%s is not linked: %s", name, one_line(error))
            state[name] = row | {"error": one_line(error)}
            continue
        if row["version"] != sha256:
            row["arrival"] = arrival = arrival + 1
        count = sum(len(some) for some, _ in found)
        state[name] = row | {
            "version": sha256,
            "artifact": package.id,
            "documents": count,
            "error": None,
        }
        documents += [some for some, _ in found]
        links += [some for _, some in found]

    job.out.write(t.INBOX_FILES, t.INBOX_FILES.of(list(state.values())))
    job.out.write(t.LINKED_DOCUMENTS, pa.concat_tables(documents))
    job.out.write(t.LINKS, pa.concat_tables(links))
    job.notes |= {
        "files_read": len(due),
        "bad_files": sum(bool(state.get(n, {}).get("error")) for n in inbox.files),
    }


def _link(linker: Linker, path: Path, name: str, labels: Row) -> list[tuple[pa.Table, pa.Table]]:
    """A file's documents and their links, a batch at a time."""
    found = []
    for batch in batches(read_requests(path, name)):
        if any(request.is_ccks for request in batch):
            raise InputError(f"{path} is in CCKS's format, which only `kgel link` takes")
        documents, links = [], []
        for request, reply in zip(batch, linker.answer(batch), strict=True):
            text, line = request.document.text, request.document.line
            extra = {
                key: value for key, value in reply.items() if key not in ("id", "text", "mentions")
            }
            doc_id = f"{name}:{line}" if reply.get("id") is None else request.document.id
            own = labels | {
                "doc_id": doc_id,
                "line": line,
                "extra": json.dumps(extra, ensure_ascii=False),
            }
            documents.append(own | {"text": text})
            for mention in reply["mentions"]:
                start, end = (int(float(mention[side])) for side in ("start", "end"))
                span = {"start_offset": start, "end_offset": end, "mention": text[start:end]}
                links.append(mention | own | span)
        found.append((t.LINKED_DOCUMENTS.of(documents), t.LINKS.of(links)))
    return found
