"""Data augmentation: labelled texts as chat, headlines and emails would have them."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.data.ragged import runs
from modelling.knowledge.store import KnowledgeStore
from modelling.training.detector.labels import LabelledTexts

_FULL_LINE = re.compile(r"(.{60}\S*) ")
_OPENING = re.compile(r"(?s).{60}\S*")
"""About as much of a text as a headline or a message has."""
WELL_KNOWN_ENTITIES = 2000
"""About as many of the most popular as a reader would know."""
RENAMED_SHARE = 0.4
"""The share of the texts that are also learnt from with well-known names in them."""


def wrapped(text: str) -> str:
    """Return a text with line ends in place of some spaces."""
    return _FULL_LINE.sub("\\1\n", text)


def opening(text: str) -> str:
    """Return the first few words of a text."""
    match = _OPENING.match(text)
    return match[0] if match else text


def _keeping_offsets(change: Callable[[str], str]) -> Callable[[str], str]:
    """Return a change of case that leaves a text alone if it would make it longer, as ß does."""

    def changed(text: str) -> str:
        result = change(text)
        return result if len(result) == len(text) else text

    return changed


AUGMENTATIONS: tuple[tuple[Callable[[str], str], float], ...] = (
    (str, 1.0),
    (_keeping_offsets(str.lower), 0.15),
    (_keeping_offsets(str.upper), 0.04),
    (_keeping_offsets(str.title), 0.06),
    (wrapped, 0.06),
    (opening, 0.5),
)
"""Each change, with the share of the texts that are learnt from in that form. None moves a word."""


def augmented(texts: LabelledTexts, change: Callable[[str], str]) -> LabelledTexts:
    """Return the texts changed, with the labels that are still in them."""
    corpus = texts.corpus
    changed = list(map(change, texts.texts))
    lengths = np.array(list(map(len, changed)))
    is_kept = corpus.mentions["end_offset"].to_numpy() <= lengths[corpus.document]
    return _rewritten(texts, changed, corpus.mentions.filter(is_kept))


def with_well_known_names(
    texts: LabelledTexts, knowledge: KnowledgeStore, random: np.random.Generator
) -> LabelledTexts:
    """Return the texts with the name of a popular entity in place of each label.

    A corpus has its own circle of names, and other texts have those that everyone knows.
    """
    corpus = texts.corpus
    popular = knowledge.most_popular(WELL_KNOWN_ENTITIES)
    drawn = knowledge.entities(random.choice(popular, len(corpus)), "entity", "short_name")
    names = drawn["short_name"].to_pylist()
    old_starts = corpus.mentions["start_offset"].to_pylist()
    old_ends = corpus.mentions["end_offset"].to_pylist()

    changed = list(texts.texts)
    starts = np.zeros(len(corpus), np.int64)
    for run in runs(corpus.document):
        document = corpus.document[run.start]
        text = ""
        done = 0
        for label in run:
            text += texts.texts[document][done : old_starts[label]]
            starts[label] = len(text)
            text += names[label]
            done = old_ends[label]
        changed[document] = text + texts.texts[document][done:]

    ends = starts + np.array(list(map(len, names)), np.int64)
    mentions = with_columns(
        corpus.mentions,
        start_offset=starts,
        end_offset=ends,
        mention=drawn["short_name"],
        gold=drawn["entity"],
    )
    return _rewritten(texts, changed, mentions)


def _rewritten(texts: LabelledTexts, changed: list[str], mentions: pa.Table) -> LabelledTexts:
    corpus = texts.corpus
    documents = with_columns(corpus.documents, text=pa.array(changed, pa.string()))
    return replace(texts, corpus=Corpus(documents, mentions, corpus.candidates.slice(0, 0)))
