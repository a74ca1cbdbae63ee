"""Turn a linker's predictions into the JSON that users get."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from etl.corpora import ccks
from etl.corpora.documents import Document
from etl.corpora.link_requests import Request
from modelling.data.corpus import Corpus
from modelling.data.indices import pair_keys, stable_order
from modelling.data.predictions import Predictions
from modelling.data.ragged import offsets_of
from modelling.evaluation.explanations import explanations
from modelling.knowledge.store import KnowledgeStore

Json = dict[str, Any]
DECIMALS = 6
"""Of a probability. More would only show how the arithmetic of a batch was rounded."""


def mention_fields(
    corpus: Corpus, predictions: Predictions, knowledge: KnowledgeStore, explain: bool
) -> list[Json]:
    """Return the fields that each mention of a corpus gains."""
    entities = predictions.entity.to_pylist()
    stored = knowledge.entities(knowledge.find_entities(entities), "name", "qid")
    columns = {
        "entity": entities,
        "entity_name": stored["name"].to_pylist(),
        "qid": stored["qid"].to_pylist(),
        "confidence": predictions.confidence.round(DECIMALS).tolist(),
        "nil_type": predictions.nil_type.to_pylist(),
        "candidates": _candidates(corpus, predictions),
    }
    if explain:
        columns["explanation"] = explanations(corpus, predictions, knowledge)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def reply_to(request: Request, document: Document, fields: Iterator[Json]) -> Json:
    """Return a request with its mentions linked, in the order in which they came.

    It takes one of `fields` for each mention, and those are in the order of the text.
    """
    spans = [(mention.start, mention.end) for mention in document.mentions]
    in_text_order = sorted(range(len(spans)), key=spans.__getitem__)
    added = {number: next(fields) for number in in_text_order}
    if request.is_ccks:
        items = [
            item | {"kb_id": ccks.kb_id(added[number]["entity"], added[number]["nil_type"])}
            for number, item in enumerate(request.raw[ccks.MENTIONS_KEY])
        ]
        return request.raw | {ccks.MENTIONS_KEY: items}
    mentions = request.raw.get("mentions") or [
        {"start": start, "end": end, "mention": document.text[start:end]} for start, end in spans
    ]
    linked = [mention | added[number] for number, mention in enumerate(mentions)]
    return request.raw | {"mentions": linked}


def _candidates(corpus: Corpus, predictions: Predictions) -> list[list[Json]]:
    """Return each mention's candidates, best first. A description that came with one stays."""
    order = stable_order(pair_keys(predictions.lists.mention, predictions.rank))
    ranked = predictions.lists.take(order)
    scores = predictions.probability[order].round(DECIMALS).tolist()
    candidates = [
        {"entity": ranked.entity_ids[entity], "prior": prior, "score": score}
        for entity, prior, score in zip(
            ranked.entity.tolist(), ranked.prior.tolist(), scores, strict=True
        )
    ]

    described = corpus.candidates.filter(corpus.candidates["description"].is_valid()).to_pylist()
    description_of = {(row["mention_id"], row["entity"]): row["description"] for row in described}
    if description_of:
        for mention, candidate in zip(ranked.mention.tolist(), candidates, strict=True):
            if (mention, candidate["entity"]) in description_of:
                candidate["description"] = description_of[mention, candidate["entity"]]

    offsets = offsets_of(ranked.mention, len(corpus)).tolist()
    return [candidates[start:stop] for start, stop in pairwise(offsets)]
