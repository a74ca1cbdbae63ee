"""Link your own documents with a trained model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from etl.corpora.link_requests import Request
from kgel.model_lookup import find_package
from kgel.predictor import Predicted, Predictor, batches
from kgel.replies import Json, mention_fields, reply_to
from kgel_common.collector import collector_paused
from kgel_common.errors import require
from modelling import model_files
from modelling.mentions.config import NerConfig


class Linker:
    """A trained model: it finds a text's mentions, looks up their candidates, and ranks those.

    >>> linker = Linker.load("workspace")
    >>> [document] = linker.link("Scotland lost by six wickets.")
    >>> document["mentions"][0]["entity"]
    'Scotland_national_cricket_team'
    """

    def __init__(self, folder: Path, ner: str | None = None, device: str = "auto") -> None:
        """Load a model from its own folder. `load` also takes a workspace."""
        model = model_files.load(folder, device)
        detector = NerConfig(model=ner) if ner else model.card.mentions
        self._predictor = Predictor(model, detector, device)

    @classmethod
    def load(
        cls,
        workspace: str | PathLike[str],
        model: str | None = None,
        *,
        ner: str | None = None,
        device: str = "auto",
    ) -> Linker:
        """Load a workspace's default model, or the one named.

        `workspace` may also be a project's file or folder, or a folder from `kgel export model`.
        `ner` names a Hugging Face model that finds mentions, in place of the model's own detector.
        """
        return cls(find_package(Path(workspace).expanduser(), model), ner, device)

    @property
    def device(self) -> str:
        """`cuda` if it has a ranker on a GPU, or has found mentions on one; else `cpu`."""
        return self._predictor.device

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

    @collector_paused()
    def answer(
        self, requests: list[Request], explain: bool = False, min_confidence: float = 0.0
    ) -> list[Json]:
        """Return the reply to each request of one batch. None depends on the other requests."""
        require(0 <= min_confidence <= 1, "min_confidence must be from 0 to 1")
        predicted = self._predictor.predict(requests)
        fields = iter(self._mention_fields(predicted, explain, min_confidence))
        return [
            reply_to(request, document, fields)
            for request, document in zip(requests, predicted.documents, strict=True)
        ]

    def _mention_fields(
        self, predicted: Predicted, explain: bool, min_confidence: float
    ) -> list[Json]:
        """Return the fields that each mention gains, in the order of the texts."""
        if not len(predicted.corpus):
            return []
        predictions = predicted.predictions
        if min_confidence:
            least = np.maximum(predictions.min_confidence, min_confidence)
            predictions = replace(predictions, min_confidence=least)
        knowledge = self._predictor.model.knowledge
        return mention_fields(predicted.corpus, predictions, knowledge, explain)
