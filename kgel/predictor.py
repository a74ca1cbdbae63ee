"""The way from texts to predictions, which `Linker`, evaluation and promotion all take."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.documents import Document, Mention, as_tables
from etl.corpora.link_requests import Request
from etl.knowledge.resolver import resolve, resolve_requested, spell
from etl.knowledge.titles import QID_PATTERN
from modelling.candidates.lists import with_candidates
from modelling.components import ComponentConfig
from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import maxima
from modelling.mentions.interface import MentionDetector
from modelling.model_files import PackagedModel

BATCH_MENTIONS = 5000
BATCH_CHARACTERS = 400_000
"""A batch ends at either size. Larger ones are no faster, and take more memory."""


@dataclass(frozen=True)
class Predicted:
    """What a model made of one batch of requests."""

    documents: list[Document]
    """One for each request, with its number as its id, and with its given or detected mentions."""
    corpus: Corpus
    """The same as tables, with each mention's candidates."""
    predictions: Predictions


class Predictor:
    """Detects mentions where none are given, looks up their candidates, and ranks those."""

    def __init__(self, model: PackagedModel, detector: ComponentConfig, device: str) -> None:
        self.model = model
        self._detector: MentionDetector = detector.create(model.knowledge, device)
        self.device = model.linker.device
        """`cuda` if the linker is on a GPU, or once the detector has run on one; else `cpu`."""

    def predict(self, requests: list[Request]) -> Predicted:
        """Link one batch. No request's links depend on the other requests."""
        documents = self._with_mentions(requests)
        texts, mentions, listed = as_tables(documents)
        corpus = Corpus(texts, mentions, listed)
        if len(corpus):
            listed = with_columns(listed, entity=self._entities_named(listed["entity"]))
            corpus = with_candidates(Corpus(texts, mentions, listed), self.model.generator)
            documents, corpus = self._without_unlike(requests, documents, corpus)
        if not len(corpus):
            nothing = np.zeros(0)
            predictions = Predictions(corpus.lists, nothing, nothing, nothing)
            return Predicted(documents, corpus, predictions)
        linker = self.model.linker
        least = np.where(_is_given(requests, corpus), 0.0, linker.least_confidence)
        return Predicted(documents, corpus, replace(linker.predict(corpus), min_confidence=least))

    def _without_unlike(
        self, requests: list[Request], documents: list[Document], corpus: Corpus
    ) -> tuple[list[Document], Corpus]:
        """Drop the detected mentions that are too unlike any name of the knowledge base."""
        likeness = maxima(corpus.likeness, corpus.lists.mention, len(corpus), floor=0.0)
        is_kept = _is_given(requests, corpus) | (likeness >= self._detector.min_likeness)
        if is_kept.all():
            return documents, corpus
        flags = iter(is_kept.tolist())
        kept = [
            replace(document, mentions=[mention for mention in document.mentions if next(flags)])
            for document in documents
        ]
        return kept, corpus.of_mentions(is_kept)

    def _with_mentions(self, requests: list[Request]) -> list[Document]:
        """Return the requests' documents, numbered, with mentions found where none came."""
        documents = []
        plain = []
        for number, request in enumerate(requests):
            documents.append(replace(request.document, id=str(number)))
            if not request.has_spans:
                plain.append(documents[-1])
        if plain:
            if self._detector.device != "cpu":
                self.device = self._detector.device
            detected = self._detector.detect([document.text for document in plain])
            for document, spans in zip(plain, detected, strict=True):
                document.mentions = [Mention(start, end, None) for start, end in spans]
        return documents

    def _entities_named(self, names: pa.Array) -> pa.Array:
        """Resolve the candidates that requests list, by the model's own knowledge base."""
        knowledge = self.model.knowledge
        names = spell(names, knowledge.redirects(names))
        redirects = knowledge.redirects(names)
        if not pc.any(pc.match_substring_regex(names, QID_PATTERN)).as_py():
            return resolve(names, redirects)
        rows = np.append(knowledge.find_entities(names.to_pylist()), knowledge.find_qids(names))
        entities = knowledge.entities(rows[rows >= 0], "entity", "qid")
        return resolve_requested(names, entities, redirects)


def _is_given(requests: list[Request], corpus: Corpus) -> np.ndarray:
    """Return whether each mention came with its request, and was not detected."""
    return np.array([request.has_spans for request in requests])[corpus.document]


def batches(
    requests: Iterable[Request], is_idle: Callable[[], bool] = lambda: False
) -> Iterator[list[Request]]:
    """Group requests into batches.

    A batch also ends when the source `is_idle`, having nothing more for now, and before its error.
    """
    batch: list[Request] = []
    mentions = 0
    characters = 0
    try:
        for request in requests:
            batch.append(request)
            mentions += len(request.document.mentions) + 1  # So empty documents fill one too.
            characters += len(request.document.text)
            if mentions >= BATCH_MENTIONS or characters >= BATCH_CHARACTERS or is_idle():
                yield batch
                batch = []
                mentions = 0
                characters = 0
    except Exception:
        yield batch
        raise
    yield batch
