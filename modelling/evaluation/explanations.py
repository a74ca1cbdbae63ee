"""Why each mention was linked as it was."""

from collections import defaultdict
from typing import Any

import numpy as np

from modelling.data.arrays import unit
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import STEM
from modelling.text.tokeniser import content_words

SIDE = 400
"""Characters on each side of a mention in which its context words are looked for."""
MOST_WORDS = 6
MOST_EDGES = 10
ALIKE = 0.35
"""The cosine from which a word is taken to speak for an entity."""

Explanation = dict[str, Any]


def explain(
    corpus: Corpus, predictions: Predictions, knowledge: KnowledgeStore
) -> list[Explanation | None]:
    """Of each mention's top candidate, also where NIL won. None if it has no candidates."""
    lists, texts = predictions.lists, corpus.documents["text"].to_pylist()
    profiles, edges = knowledge.profiles(corpus), _edges(corpus, predictions, knowledge)
    profile_of = dict(
        zip(corpus.lists.entity.tolist(), profiles.of_candidate.tolist(), strict=True)
    )
    seconds = np.flatnonzero((predictions.rank == 1) & ~np.isnan(predictions.score))
    second_of = dict(zip(lists.mention[seconds].tolist(), seconds.tolist(), strict=True))

    def of(at: int, mention: dict[str, Any], top: int) -> Explanation:
        text, profile = texts[corpus.document[at]], profile_of[lists.entity[top]]
        start, end, second = mention["start_offset"], mention["end_offset"], second_of.get(at)
        around = f"{text[max(start - SIDE, 0) : start]} {text[end : end + SIDE]}"
        about = f"{profiles.names[profile]} {profiles.descriptions[profile].as_py() or ''}"
        leads = predictions.evidence.items() if second is not None else ()
        return {
            "entity": lists.names[lists.entity[top]],
            "prior": float(lists.prior[top]),
            "context_words": _words(around, about, mention["mention"], knowledge),
            "edges": edges.get((corpus.document[at], lists.entity[top]), []),
            "runner_up": None if second is None else lists.names[lists.entity[second]],
            "lead": {kind: round(float(part[top] - part[second]), 2) for kind, part in leads},
        }

    rows = enumerate(zip(corpus.mentions.to_pylist(), predictions.top.tolist(), strict=True))
    return [of(at, mention, top) if top >= 0 else None for at, (mention, top) in rows]


def _words(around: str, about: str, mention: str, knowledge: KnowledgeStore) -> list[str]:
    """Those that the entity's name or description has too, and then those most like them."""
    own, described = ({w.lower()[:STEM]: w for w in content_words(t)} for t in (mention, about))
    near = {word.lower()[:STEM]: word for word in content_words(around)}
    words = [word for stem, word in near.items() if stem not in own]
    fit = np.array([float(stem in described) for stem in near if stem not in own])
    if knowledge.has("word_vectors") and words and described:
        vectors = knowledge.words
        entity = vectors.centred(vectors.find_words(described.values())).mean(axis=0, keepdims=True)
        fit = 2 * fit + unit(vectors.centred(vectors.find_words(words))) @ unit(entity)[0]
    return [words[at] for at in np.argsort(-fit, kind="stable")[:MOST_WORDS] if fit[at] >= ALIKE]


def _edges(
    corpus: Corpus, predictions: Predictions, knowledge: KnowledgeStore
) -> dict[tuple[int, int], list[dict[str, str]]]:
    """By document and entity, the triples that it shares with the document's other links."""
    linked = np.flatnonzero(predictions.winner >= 0)
    pairs = np.stack(
        [corpus.document[linked], predictions.lists.entity[predictions.winner[linked]]]
    )
    (document, entity), first = np.unique(pairs, axis=1, return_index=True)
    names = [predictions.lists.names[at] for at in entity]
    rows, spelt = knowledge.rows(names), corpus.mentions["mention"].take(linked[first]).to_pylist()
    one, other, edge = knowledge.edges.within(document, knowledge.edges.node[rows])
    found: dict[tuple[int, int], list[dict[str, str]]] = defaultdict(list)
    if not len(edge):
        return found
    pair, triples = knowledge.edges.triples(edge)
    for a, b, triple in zip(one[pair], other[pair], triples.to_pylist(), strict=True):
        head, tail = (
            (a, b) if knowledge.entities["node"][rows[a]].as_py() == triple["head"] else (b, a)
        )
        fact = {"head": names[head], "relation": triple["relation"], "tail": names[tail]}
        for own, far in ((a, b), (b, a)):
            if len(some := found[document[own], entity[own]]) < MOST_EDGES:
                some.append(fact | {"mention": spelt[far]})
    return found
