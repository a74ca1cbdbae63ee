"""Link a labelled corpus as users would: with no spans and no lists of candidates."""

from collections.abc import Iterator

import numpy as np

from etl.corpora.documents import Document
from etl.corpora.link_requests import Request
from kgel.predictor import Predictor, batches
from modelling.data.corpus import Corpus
from modelling.evaluation.alignment import Alignment
from modelling.evaluation.labelling import Labelling


def has_links(corpus: Corpus) -> bool:
    """Return whether any label is an entity. If none is, there is nothing to find in the texts."""
    return not corpus.is_nil.all()


def alignments(corpus: Corpus, predictor: Predictor, labelling: Labelling) -> Iterator[Alignment]:
    """Link a corpus's texts batch by batch, and yield each batch's links beside its labels."""
    labels = corpus.unlisted()
    texts = (text.as_py() for text in corpus.documents["text"])
    requests = (Request({"text": text}, Document("", text, 1)) for text in texts)
    done = 0
    for batch in filter(None, batches(requests)):
        is_in_batch = np.zeros(len(corpus.documents), bool)
        is_in_batch[done : done + len(batch)] = True
        done += len(batch)
        found = predictor.predict(batch)
        yield Alignment(
            labels.of_documents(is_in_batch), found.corpus, found.predictions, labelling
        )
