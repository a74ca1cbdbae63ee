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
from kgel.stages.inbox.storing import store_new_documents
from kgel.stages.job import Job
from kgel_common.errors import ModelError
from warehouse import catalog
from warehouse.runs.journal import Journal
from warehouse.schema import interim
from warehouse.store.documents import document_store
from warehouse.store.segments import Segments

log = logging.getLogger("kgel")


def build(job: Job, inbox: str, ner: str | None, relink: bool, global_ids: bool) -> None:
    """Documents are stored first, so none is lost if the model is missing or damaged."""
    with _store_for(job) as store:
        stored = store_new_documents(store, Path(inbox), job.run.run_id, global_ids, job.report)
        job.out.write(interim.SHARED_IDS, stored.shared_ids)
        job.notes |= {
            "files_read": stored.files,
            "files_moved": stored.moved_files,
            "bad_files": len({reject["file"] for reject in stored.rejects}),
            "documents_stored": stored.documents,
        }
        if job.run.is_published:
            job.stored_rejects = len(stored.rejects)
        else:
            job.rejects += stored.rejects
        for reject in stored.rejects[:1]:
            log.warning("%(file)s, line %(line)s is not linked: %(reason)s", reject)
        _link(job, store, ner, "always" if job.is_forced else "stale" if relink else "never")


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


def _link(job: Job, store: Segments, ner: str | None, relink: Relink) -> None:
    chosen_at = time.time_ns()
    if not (default := Journal(job.workspace).default()):
        raise ProjectError("there is no default model to annotate with yet: train one first")
    job.inputs |= default.as_input
    due = documents_to_link(store, default.artifact, relink)
    job.notes["documents_linked"] = 0
    if not due:
        return

    from kgel.linker import Linker

    linker = Linker(
        model_lookup.intact(job.workspace, default.artifact).path, ner, job.wanted_device
    )
    linking = StoreLinker(store, linker, default, job.run.run_id, chosen_at)
    linking.link(due, job.report)
    job.notes["documents_linked"] = len(due) - len(linking.failures)
    if linking.failures:
        raise ModelError(
            f"{len(linking.failures):,} of {len(due):,} documents are stored but cannot be linked, "
            f"such as {linking.failures[0]}. Each run tries again, until `kgel forget`"
        )
