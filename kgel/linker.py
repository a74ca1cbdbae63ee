"""Link your own documents with a trained model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora.documents import Document, Mention, as_tables
from etl.corpora.link_requests import Request
from etl.knowledge.resolver import resolve, resolve_requested
from etl.knowledge.titles import QID_PATTERN, respell
from kgel.model_lookup import find_package
from kgel.replies import Json, mention_fields, reply_to
from kgel_common.errors import require
from modelling import model_files
from modelling.candidates.lists import with_candidates
from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.mentions.config import NerConfig
from modelling.mentions.interface import MentionDetector

BATCH_MENTIONS = 5000
BATCH_CHARACTERS = 400_000
"""A batch ends at either size. Larger ones are no faster, and take more memory."""


class Linker:
    """A trained model: it finds a text's mentions, looks up their candidates, and ranks those.

    >>> linker = Linker.load("workspace")
    >>> [document] = linker.link("Scotland lost by six wickets.")
    >>> document["mentions"][0]["entity"]
    'Scotland_national_cricket_team'
    """

    def __init__(self, folder: Path, ner: str | None = None, device: str = "auto") -> None:
        """Load a model from its own folder. `load` also takes a workspace."""
        self._model = model_files.load(folder, device)
        detector = NerConfig(model=ner) if ner else self._model.card.mentions
        self._detector: MentionDetector = detector.create(self._model.knowledge, device)

    @classmethod
    def load(
        cls,
        workspace: str | PathLike[str],
        model: str | None = None,
        *,
        ner: str | None = None,
        device: str = "auto",
    ) -> "Linker":
        """Load a workspace's default model, or the one named.

        `workspace` may also be a project's file or folder, or a folder from `kgel export model`.
        `ner` names a Hugging Face model that finds mentions, in place of the model's own detector.
        """
        return cls(find_package(Path(workspace).expanduser(), model), ner, device)

    def link(
        self, documents: Iterable[Json | str], *, explain: bool = False, min_confidence: float = 0.0
    ) -> list[Json]:
        """Return a copy of each document, with its `mentions` linked. A string is a `text`.

        Each mention has `start` and `end`, and gains `entity` (None for NIL), `entity_name`, `qid`,
        `confidence`, `nil_type`, `candidates` and, with `explain`, an `explanation`.

        A link that is less sure than `min_confidence` becomes NIL. A document that is not as
        `kgel link` takes it raises a `ValueError` with its number and the cause.
        """
        return list(self.stream(documents, explain=explain, min_confidence=min_confidence))

    def stream(
        self, documents: Iterable[Json | str], *, explain: bool = False, min_confidence: float = 0.0
    ) -> Iterator[Json]:
        """Yield what `link` returns, for more documents than fit in memory."""
        if isinstance(documents, str | dict):
            documents = [documents]
        requests = (
            Request.of(document, f"document {number}")
            for number, document in enumerate(documents, 1)
        )
        for batch in batches(requests):
            yield from self.answer(batch, explain, min_confidence)

    def answer(
        self, requests: list[Request], explain: bool = False, min_confidence: float = 0.0
    ) -> list[Json]:
        """Return the reply to each request of one batch. None depends on the other requests."""
        require(0 <= min_confidence <= 1, "min_confidence must be from 0 to 1")
        documents = self._with_mentions(requests)
        fields = iter(self._link_mentions(documents, explain, min_confidence))
        return [
            reply_to(request, document, fields)
            for request, document in zip(requests, documents, strict=True)
        ]

    def _with_mentions(self, requests: list[Request]) -> list[Document]:
        """Return the requests' documents, numbered, with mentions found where none came."""
        documents = []
        plain = []
        for number, request in enumerate(requests):
            documents.append(replace(request.document, id=str(number)))
            if not request.has_spans:
                plain.append(documents[-1])
        if plain:
            detected = self._detector.detect([document.text for document in plain])
            for document, spans in zip(plain, detected, strict=True):
                document.mentions = [Mention(start, end, None) for start, end in spans]
        return documents

    def _link_mentions(
        self, documents: list[Document], explain: bool, min_confidence: float
    ) -> list[Json]:
        """Return the fields that each mention gains, in the order of the texts."""
        texts, mentions, listed = as_tables(documents)
        if not len(mentions):
            return []
        listed = with_columns(listed, entity=self._entities_named(respell(listed["entity"])))
        corpus = with_candidates(Corpus(texts, mentions, listed), self._model.generator)
        predictions = self._model.linker.predict(corpus)
        if min_confidence:
            predictions = replace(predictions, min_confidence=min_confidence)
        return mention_fields(corpus, predictions, self._model.knowledge, explain)

    def _entities_named(self, names: pa.Array) -> pa.Array:
        """Resolve the candidates that requests list, by the model's own knowledge base."""
        knowledge = self._model.knowledge
        redirects = knowledge.redirects(names)
        if not pc.any(pc.match_substring_regex(names, QID_PATTERN)).as_py():
            return resolve(names, redirects)
        rows = np.append(knowledge.find_entities(names.to_pylist()), knowledge.find_qids(names))
        entities = knowledge.entities(rows[rows >= 0], "entity", "qid")
        return resolve_requested(names, entities, redirects)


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
