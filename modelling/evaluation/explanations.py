"""Why each mention was linked as it was."""

from collections import defaultdict
from typing import Any

import numpy as np

from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.vectors import unit
from modelling.knowledge.descriptions import describe_candidates
from modelling.knowledge.store import KnowledgeStore
from modelling.text.normaliser import stems
from modelling.text.tokeniser import content_words

CONTEXT_CHARACTERS = 400
"""On each side of a mention, where its context words are looked for: a few sentences."""
MAX_WORDS = 6
MAX_EDGES = 10
"""An explanation is for a person to read, so it lists only so many words and edges."""
MIN_COSINE = 0.35
"""A word that is less like the entity's own words than this does not speak for it."""
SHARED_WORD_BONUS = 2.0
"""No cosine makes up for this, so the entity's own words come first."""

Explanation = dict[str, Any]
Edge = dict[str, str]


def explanations(
    corpus: Corpus, predictions: Predictions, knowledge: KnowledgeStore
) -> list[Explanation | None]:
    """Explain each mention's top candidate, also where NIL won. One with none gets None."""
    lists = predictions.lists
    texts = corpus.documents["text"].to_pylist()
    about = _about_each_entity(corpus, knowledge)
    edges = _edges_between_links(corpus, predictions, knowledge)
    runners_up = predictions.at_rank(1)

    explained: list[Explanation | None] = [None] * len(corpus)
    for number, mention in enumerate(corpus.mentions.to_pylist()):
        top = predictions.top[number]
        if top < 0:
            continue
        document = corpus.document[number]
        entity = lists.entity[top]
        context = _context(texts[document], mention["start_offset"], mention["end_offset"])
        explained[number] = {
            "entity": lists.entity_ids[entity],
            "prior": float(lists.prior[top]),
            "context_words": _telling_words(context, about[entity], mention["mention"], knowledge),
            "edges": edges.get((document, entity), []),
            **_against_runner_up(predictions, top, runners_up[number]),
        }
    return explained


def _about_each_entity(corpus: Corpus, knowledge: KnowledgeStore) -> dict[int, str]:
    """Return each candidate entity's name and description, by its index in `lists.entity_ids`."""
    entities = describe_candidates(corpus, knowledge)
    pairs = zip(entities.names.to_pylist(), entities.descriptions.to_pylist(), strict=True)
    texts = [f"{name} {description or ''}" for name, description in pairs]
    indices = zip(corpus.lists.entity.tolist(), entities.of_candidate.tolist(), strict=True)
    return {entity: texts[index] for entity, index in indices}


def _context(text: str, start: int, end: int) -> str:
    before = text[max(start - CONTEXT_CHARACTERS, 0) : start]
    return f"{before} {text[end : end + CONTEXT_CHARACTERS]}"


def _against_runner_up(predictions: Predictions, top: int, runner_up: int) -> Explanation:
    """Return the second candidate, and by how much each feature group prefers the first."""
    if runner_up < 0:
        return {"runner_up": None, "lead": {}}
    margins = {
        group: round(float(scores[top] - scores[runner_up]), 2)
        for group, scores in predictions.group_scores.items()
    }
    lists = predictions.lists
    return {"runner_up": lists.entity_ids[lists.entity[runner_up]], "lead": margins}


def _telling_words(context: str, about: str, mention: str, knowledge: KnowledgeStore) -> list[str]:
    """Return the context's words that the text `about` the entity has, then those most like it."""
    in_mention = _words_by_stem(mention)
    in_entity = _words_by_stem(about)
    nearby = {stem: w for stem, w in _words_by_stem(context).items() if stem not in in_mention}
    words = list(nearby.values())
    fit = np.array([SHARED_WORD_BONUS if stem in in_entity else 0.0 for stem in nearby])
    if knowledge.has("words") and words and in_entity:
        vectors = knowledge.words
        entity = vectors.centred(vectors.find_words(in_entity.values())).mean(axis=0, keepdims=True)
        fit += unit(vectors.centred(vectors.find_words(words))) @ unit(entity)[0]
    best_first = np.argsort(-fit, kind="stable")[:MAX_WORDS]
    return [words[index] for index in best_first if fit[index] >= MIN_COSINE]


def _words_by_stem(text: str) -> dict[str, str]:
    words = content_words(text)
    return dict(zip(stems(words), words, strict=True))


def _edges_between_links(
    corpus: Corpus, predictions: Predictions, knowledge: KnowledgeStore
) -> dict[tuple[int, int], list[Edge]]:
    """Return, by document and entity, its triples with the document's other links."""
    lists = predictions.lists
    linked = np.flatnonzero(predictions.winner >= 0)
    pairs = np.stack([corpus.document[linked], lists.entity[predictions.winner[linked]]])
    (document, entity), first_use = np.unique(pairs, axis=1, return_index=True)
    ids = [lists.entity_ids[index] for index in entity]
    names = corpus.mentions["mention"].take(linked[first_use]).to_pylist()
    rows = knowledge.find_entities(ids)
    nodes = knowledge.entities(rows, "node")["node"].to_pylist()

    shared = knowledge.shared_edges(rows, document)
    pair, triples = knowledge.triples(shared.edge)
    edges: dict[tuple[int, int], list[Edge]] = defaultdict(list)
    for a, b, triple in zip(
        shared.first[pair], shared.second[pair], triples.to_pylist(), strict=True
    ):
        head, tail = (a, b) if nodes[a] == triple["head"] else (b, a)
        edge = {"head": ids[head], "relation": triple["relation"], "tail": ids[tail]}
        edges[document[a], entity[a]].append(edge | {"mention": names[b]})
        edges[document[b], entity[b]].append(edge | {"mention": names[a]})
    return {link: found[:MAX_EDGES] for link, found in edges.items()}
