"""Store the inbox's new documents, and link them with the default model.

Both go straight into the document store. The artifact holds only what the checks need.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgel import model_lookup
from kgel.errors import ProjectError
from kgel.stages.inbox.linking import Relink, StoreLinker, documents_to_link
from kgel.stages.inbox.storing import Stored, store_new_documents
from kgel.stages.job import Job
from kgel_common.errors import ModelError
from warehouse import catalog
from warehouse.runs.journal import Journal
from warehouse.schema import interim
from warehouse.store.documents import document_store
from warehouse.store.segments import Segments

log = logging.getLogger("kgel")


def build(job: Job, inbox: str, ner: str | None, relink: bool, global_ids: bool) -> None:
    """Store the new documents, and then link them, so that a missing model loses none."""
    with _store_for(job) as segments, segments.kept_open() as store:
        stored = store_new_documents(store, Path(inbox), job.run.run_id, global_ids, job.report)
        _record(job, stored)
        if job.is_forced:
            _link(job, store, ner, "always")
        else:
            _link(job, store, ner, "stale" if relink else "never")


@contextmanager
def _store_for(job: Job) -> Iterator[Segments]:
    """Yield the store; or, for a run that is to change nothing, a copy that ends with it."""
    store = document_store(job.workspace)
    for lost in store.gaps():
        message = "%s has lost its folders %d to %d, with their documents or links: restore them"
        log.warning(message, store.root, lost[0], lost[-1])
    if job.run.is_published:
        catalog.tidy(job.workspace)
        yield store
    else:
        with store.draft() as folder:
            store.copy_to(folder / "copy")
            yield document_store(job.workspace, folder / "copy")


def _record(job: Job, stored: Stored) -> None:
    """Put what was stored into the job's artifact and record, and log the first reject."""
    job.out.write(interim.SHARED_IDS, stored.shared_ids)
    job.notes |= {
        "files_read": stored.files,
        "files_moved": stored.moved_files,
        "bad_files": len({reject["file"] for reject in stored.rejects}),
        "documents_stored": stored.documents,
    }
    if job.run.is_published:
        job.stored_rejects = len(stored.rejects)
    else:  # Its copy of the store is deleted, and the rejects would go with it.
        job.rejects += stored.rejects
    if stored.rejects:
        log.warning("%(file)s, line %(line)s is not linked: %(reason)s", stored.rejects[0])


def _link(job: Job, store: Segments, ner: str | None, relink: Relink) -> None:
    """Link the documents that are due. If some cannot be linked, raise after all the others."""
    chosen_at = time.time_ns()
    default = Journal(job.workspace).default()
    if not default:
        raise ProjectError("there is no default model to annotate with yet: train one first")
    job.inputs |= default.as_input
    due = documents_to_link(store, default.artifact, relink)
    job.notes["documents_linked"] = 0
    if not due:
        return

    from kgel.linker import Linker  # A run with nothing to link need not import the models.

    package = model_lookup.intact(job.workspace, default.artifact)
    linker = Linker(package.path, ner, job.wanted_device)
    linking = StoreLinker(store, linker, default, job.run.run_id, chosen_at)
    with job.recording_device_of(linker):
        linking.link(due, job.report)
    job.notes["documents_linked"] = len(due) - len(linking.failures)
    if linking.failures:
        raise ModelError(
            f"{len(linking.failures):,} of {len(due):,} documents are stored but cannot be linked, "
            f"such as {linking.failures[0]}. Each run tries again, until `kgel forget`"
        )
