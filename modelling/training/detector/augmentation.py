"""Data augmentation: labelled texts as chat, headlines and emails would have them."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from modelling.data.columns import with_columns
from modelling.data.corpus import Corpus
from modelling.training.detector.labels import LabelledTexts

_FULL_LINE = re.compile(r"(.{60}\S*) ")
_OPENING = re.compile(r"(?s).{60}\S*")
"""About as much of a text as a headline or a message has."""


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
    documents = with_columns(corpus.documents, text=pa.array(changed, pa.string()))
    no_candidates = corpus.candidates.slice(0, 0)
    return replace(texts, corpus=Corpus(documents, corpus.mentions.filter(is_kept), no_candidates))
