"""Link your own documents with a trained model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.corpora import ccks
from etl.corpora.documents import Document, Mention, as_tables
from etl.corpora.link_requests import Request
from etl.knowledge.titles import QID_PATTERN, respell
from kgel.candidates import candidates_for
from kgel.model_lookup import find_package
from kgel_common.errors import require
from modelling import model_files
from modelling.data.arrays import offsets_of, with_columns
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.evaluation.explanations import explain as explanations
from modelling.mentions.by_alias import Span, find_mentions
from warehouse.schema.interim import REDIRECTS

Json = dict[str, Any]
BATCH_MENTIONS = 5000
BATCH_CHARACTERS = 400_000


class Linker:
    def __init__(self, folder: Path, ner: str | None = None, device: str = "auto") -> None:
        """From a model's own folder. `load` also takes a workspace."""
        self._model, self._knowledge = model_files.load(folder, device)
        self._redirects = self._knowledge.table(REDIRECTS.name) or REDIRECTS.of([])
        self._find: Callable[[list[str]], list[list[Span]]]
        if ner:
            from modelling.mentions.by_ner import Ner

            self._find = Ner(ner, device)
        else:
            self._find = lambda texts: find_mentions(texts, self._knowledge)

    @classmethod
    def load(
        cls,
        workspace: str | PathLike[str],
        model: str | None = None,
        *,
        ner: str | None = None,
        device: str = "auto",
    ) -> "Linker":
        """The workspace's default model, or the one named.

        `workspace` may also be a project's file or folder, or a folder from `kgel export model`.
        `ner` names a Hugging Face model that finds mentions, in place of the aliases.
        """
        return cls(find_package(Path(workspace).expanduser(), model), ner, device)

    def link(
        self, documents: Iterable[Json | str], *, explain: bool = False, min_confidence: float = 0.0
    ) -> list[Json]:
        """Copies of the documents, with an answer on each mention. A string is a `text`.

        A link that is less sure than `min_confidence` becomes NIL. A document that is not as
        `kgel link` takes it raises a `ValueError` with its number and the cause.
        """
        return list(self.stream(documents, explain=explain, min_confidence=min_confidence))

    def stream(
        self, documents: Iterable[Json | str], *, explain: bool = False, min_confidence: float = 0.0
    ) -> Iterator[Json]:
        """As `link`, for more documents than fit in memory."""
        given = [documents] if isinstance(documents, str | dict) else documents
        requests = (Request.of(one, f"document {at}") for at, one in enumerate(given, 1))
        for batch in batches(requests):
            yield from self.answer(batch, explain, min_confidence)

    def answer(
        self, requests: list[Request], explain: bool = False, min_confidence: float = 0.0
    ) -> list[Json]:
        """One batch. No document's answers depend on the others."""
        require(0 <= min_confidence <= 1, "min_confidence must be from 0 to 1")
        documents = self._with_mentions(requests)
        said = iter(self._say(documents, explain, min_confidence))
        return [_reply(*pair, said) for pair in zip(requests, documents, strict=True)]

    def _with_mentions(self, requests: list[Request]) -> list[Document]:
        documents = [replace(r.document, id=str(at)) for at, r in enumerate(requests)]
        bare = [d for d, request in zip(documents, requests, strict=True) if not request.has_spans]
        for document, spans in zip(
            bare, self._find([d.text for d in bare]) if bare else [], strict=True
        ):
            document.mentions = [Mention(start, end, None) for start, end in spans]
        return documents

    def _say(self, documents: list[Document], explain: bool, min_confidence: float) -> list[Json]:
        """What is added to each mention, in the order of the texts."""
        texts, mentions, listed = as_tables(documents)
        if not len(mentions):
            return []
        listed = with_columns(listed, entity=self._entities_of(respell(listed["entity"])))
        lists = candidates_for(mentions, listed, self._redirects, self._knowledge)
        corpus = Corpus(texts, mentions, lists)
        predictions = self._model.predict(corpus)
        if min_confidence:
            predictions = replace(predictions, least=min_confidence)
        entities = predictions.entity.to_pylist()
        rows = self._knowledge.rows(entities)
        known = self._knowledge.entities.select(["name", "qid"]).take(pa.array(rows, mask=rows < 0))
        columns = {
            "entity": entities,
            "entity_name": known["name"].to_pylist(),
            "qid": known["qid"].to_pylist(),
            "confidence": predictions.confidence.round(6).tolist(),
            "nil_type": predictions.nil_type.to_pylist(),
            "candidates": _candidates(corpus, predictions),
        }
        if explain:
            columns["explanation"] = explanations(corpus, predictions, self._knowledge)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _entities_of(self, names: pa.Array) -> pa.Array:
        """A candidate may be given by its QID, unless an entity goes by that very name."""
        if not pc.any(pc.match_substring_regex(names, QID_PATTERN)).as_py():
            return names
        known = self._knowledge.entities
        row = pc.coalesce(
            *(pc.index_in(names, known[c].combine_chunks()) for c in ("entity", "qid"))
        )
        return pc.coalesce(known["entity"].take(row), names)


def batches(
    requests: Iterable[Request], is_idle: Callable[[], bool] = lambda: False
) -> Iterator[list[Request]]:
    """A batch also ends where the source has nothing more for now, and before its error."""
    batch: list[Request] = []
    mentions = characters = 0
    try:
        for request in requests:
            batch.append(request)
            mentions += len(request.document.mentions) + 1
            characters += len(request.document.text)
            if mentions >= BATCH_MENTIONS or characters >= BATCH_CHARACTERS or is_idle():
                yield batch
                batch, mentions, characters = [], 0, 0
    except Exception:
        yield batch
        raise
    yield batch


def _candidates(corpus: Corpus, predictions: Predictions) -> list[list[Json]]:
    """Each mention's, best first. A description that came with one stays on it."""
    lists = predictions.lists
    order = np.lexsort((predictions.rank, lists.mention))
    columns = lists.entity, lists.prior, predictions.probability.round(6)
    scored = [
        {"entity": lists.names[entity], "prior": prior, "score": score}
        for entity, prior, score in zip(*(c[order].tolist() for c in columns), strict=True)
    ]
    edges = offsets_of(lists.mention, len(corpus)).tolist()
    each = [scored[start:stop] for start, stop in pairwise(edges)]
    described: dict[int, dict[str, str]] = defaultdict(dict)
    for row in corpus.candidates.filter(corpus.candidates["description"].is_valid()).to_pylist():
        described[row["mention_id"]][row["entity"]] = row["description"]
    for mention, descriptions in described.items():
        for candidate in each[mention]:
            if candidate["entity"] in descriptions:
                candidate["description"] = descriptions[candidate["entity"]]
    return each


def _reply(request: Request, document: Document, said: Iterator[Json]) -> Json:
    """The mentions stay in the order in which they came."""
    spans = [(mention.start, mention.end) for mention in document.mentions]
    added = {at: next(said) for at in sorted(range(len(spans)), key=spans.__getitem__)}
    if request.is_ccks:
        answered = [
            item | {"kb_id": ccks.kb_id(added[at]["entity"], added[at]["nil_type"])}
            for at, item in enumerate(request.given["mention_data"])
        ]
        return request.given | {"mention_data": answered}
    given = request.given.get("mentions") or [
        {"start": start, "end": end, "mention": document.text[start:end]} for start, end in spans
    ]
    return request.given | {"mentions": [one | added[at] for at, one in enumerate(given)]}
