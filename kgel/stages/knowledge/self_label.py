"""Turn text with no labels into a training corpus."""

from etl.corpora.documents import Document, Mention, as_tables
from etl.errors import InputError
from kgel.stages.artifact_io import knowledge_of, share_held_out, write_corpus
from kgel.stages.job import Job
from modelling.candidates.lists import with_candidates
from modelling.components import ComponentConfig
from modelling.data.corpus import Corpus
from modelling.training.self_labels import self_labelled
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job, corpus: Artifact, knowledge: list[Artifact], dataset: str, generator: ComponentConfig
) -> None:
    """Write the texts as rewritten, with their labels and the `generator`'s candidates."""
    store = knowledge_of(knowledge)
    texts = corpus.read(t.DOCUMENTS).to_pydict()
    rewritten = zip(texts["doc_id"], self_labelled(texts["text"], store), strict=True)
    documents = (
        Document(doc_id, text, 1, [Mention(*label) for label in labels])
        for doc_id, (text, labels) in rewritten
    )
    labelled = Corpus(*as_tables(documents))
    if not len(labelled):
        raise InputError(f"the corpus {dataset} holds no alias that has only one meaning")
    write_corpus(job.out, with_candidates(labelled, generator.create(store)), dataset)
    share_held_out(job.out, corpus)
    job.notes["mentions"] = len(labelled)
