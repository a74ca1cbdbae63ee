"""Turn text with no labels into a training corpus."""

from etl.corpora.documents import Document, Mention, as_tables
from etl.errors import InputError
from kgel.candidates import candidates_for
from kgel.job import Job
from kgel.stages._tables import knowledge_of, share_held_out, write_corpus
from modelling.corpus import Corpus
from modelling.self_labels import self_labelled
from warehouse import interim
from warehouse import tables as t
from warehouse.artifacts import Artifact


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
