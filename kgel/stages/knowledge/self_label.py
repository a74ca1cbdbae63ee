"""Turn text with no labels into a training corpus."""

from etl.corpora.documents import Document, Mention, as_tables
from etl.errors import InputError
from kgel.candidates import candidates_for
from kgel.stages.artifact_io import knowledge_of, share_held_out, write_corpus
from kgel.stages.job import Job
from modelling.data.corpus import Corpus
from modelling.training.self_labels import self_labelled
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(job: Job, corpus: Artifact, knowledge: list[Artifact], dataset: str) -> None:
    known, given = knowledge_of(knowledge), corpus.read(t.DOCUMENTS).to_pydict()
    labelled = zip(given["doc_id"], self_labelled(given["text"], known), strict=True)
    documents, mentions, listed = as_tables(
        Document(doc_id, text, 1, [Mention(*label) for label in labels])
        for doc_id, (text, labels) in labelled
    )
    if not len(mentions):
        raise InputError(f"the corpus {dataset} holds no alias that has only one meaning")
    lists = candidates_for(mentions, listed, interim.REDIRECTS.of([]), known)
    write_corpus(job.out, Corpus(documents, mentions, lists), dataset)
    share_held_out(job.out, corpus)
    job.notes["mentions"] = len(mentions)
