"""Count a lexicon fold by fold, so that a fold can be judged as if it had never been seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import with_columns
from modelling.data.indices import pair_keys
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions import lexicon as tables
from modelling.mentions.cues import Cue
from modelling.mentions.features import context_cues
from modelling.mentions.first_guess import LONG_NAME, FirstGuess, name_cues
from modelling.mentions.lexicon import CUE_COUNTS, TOTAL, Lexicon
from modelling.mentions.proposals import Proposals
from modelling.mentions.word_evidence import word_cues
from modelling.text.inflection import BaseForms
from modelling.text.layout import Case, Layout
from modelling.text.normaliser import normalise
from modelling.text.privacy import MIN_TEXTS
from modelling.training.detector.labels import LabelledTexts

TEXTS_AT_ONCE = 500
"""Bounds the memory that unlabelled texts take while they are counted."""
CASE_SAMPLE = 200_000
"""Characters of text that show whether a knowledge base's names are written in lower case."""

Fold = Sequence[LabelledTexts]
"""A part of each labelled corpus."""


class LexiconCounter:
    """The counts of a project's texts."""

    def __init__(
        self, knowledge: KnowledgeStore, folds: Sequence[Fold], unlabelled: Sequence[str]
    ) -> None:
        self._knowledge = knowledge
        self._folds = folds
        batches = list(_distinct_batches(folds))
        labelled = dict.fromkeys(text for _, batch in batches for text in batch.texts)
        unlabelled = [text for text in dict.fromkeys(unlabelled) if text not in labelled]
        texts = [*labelled, *unlabelled]
        shared_words = list(tables.knowledge_base_words(knowledge, len(texts)))
        for start in range(0, len(unlabelled), TEXTS_AT_ONCE):
            layout = Layout(unlabelled[start : start + TEXTS_AT_ONCE])
            shared_words.append(tables.words_in_texts(layout))
        self._shared_words = tables.summed_words(shared_words)
        self._shared_cues = [_places_in_names(knowledge)] if batches else []

        self._words: list[list[pa.Table]] = [[] for _ in folds]
        self._cues: list[list[pa.Table]] = [[] for _ in folds]
        for number, batch in batches:
            layout = Layout(batch.texts)
            self._words[number].append(tables.words_in_texts(layout))
            self._cues[number] += _word_cue_rows(batch, layout)

        # The words' cues decide what is proposed, so the spans' cues are counted after them.
        self._base_forms: BaseForms | None = None
        so_far = self.lexicon()
        self._base_forms = so_far.base_forms
        sample = [*texts, *tables.stand_in_texts(knowledge, len(texts))]
        self.lower_case_share = _lower_case_share(sample, knowledge, so_far)
        for number, batch in batches:
            self._cues[number] += self._span_cue_rows(batch, so_far)

    def lexicon(self) -> Lexicon:
        """Return the lexicon of all the texts."""
        words = [self._shared_words, *chain(*self._words)]
        return self._lexicon_of(words, [*self._shared_cues, *chain(*self._cues)])

    def without(self, number: int) -> tuple[KnowledgeStore, Lexicon]:
        """Return the knowledge base and the lexicon as they would be without one fold."""
        knowledge = self._knowledge
        names: set[str] = set()
        for part in self._folds[number]:
            knowledge = knowledge.without(part.corpus)
            names.update(part.corpus.mentions["mention"].to_pylist())
        lost = sorted(_aliases_among(names, self._knowledge) - _aliases_among(names, knowledge))

        others = [other for other in range(len(self._folds)) if other != number]
        words = [self._shared_words, tables.words_in_names(lost, sign=-1)]
        words += [rows for other in others for rows in self._words[other]]
        cues = [*self._shared_cues, _private(tables.places_in_names(lost, sign=-1))]
        cues += [rows for other in others for rows in self._cues[other]]
        return knowledge, self._lexicon_of(words, cues)

    def _lexicon_of(self, words: list[pa.Table], cues: list[pa.Table]) -> Lexicon:
        return replace(_shareable(words, cues), shared_forms=self._base_forms)

    def _span_cue_rows(self, batch: LabelledTexts, lexicon: Lexicon) -> Iterator[pa.Table]:
        proposals = Proposals(batch.texts, self._knowledge, lexicon)
        is_label = batch.is_label(proposals)
        is_telling = batch.telling_proposals(proposals)
        is_public = proposals.is_alias & ~proposals.of_known(proposals.known.is_inflected)
        # A name within a longer mention says nothing of that name alone.
        is_free = is_telling & (is_label | ~batch.overlaps_label(proposals))
        for name, cue in name_cues(proposals).items():
            yield _counted(name, cue, proposals.text, is_label, is_free, is_public)

        # A neighbour matters where the span itself looks like a mention. An ending always does.
        is_likely = FirstGuess(proposals, self.lower_case_share).scores > 0
        for name, cue in context_cues(proposals).items():
            is_counted = (
                is_telling & is_likely if name in ("before", "after", "type") else is_telling
            )
            yield _counted(name, cue, proposals.text, is_label, is_counted)


def _distinct_batches(folds: Sequence[Fold]) -> Iterator[tuple[int, LabelledTexts]]:
    """Yield each fold's number with each of its batches. A text is in only one."""
    seen = set()
    for number, fold in enumerate(folds):
        for part in fold:
            is_new = []
            for text in part.texts:
                is_new.append(text not in seen)
                seen.add(text)
            yield from ((number, batch) for batch in part.of_documents(np.array(is_new)).batches())


def _places_in_names(knowledge: KnowledgeStore) -> pa.Table:
    """Return the rows of the cues that the names give, for the words that several names have."""
    parts = [tables.NO_CUES, *map(tables.places_in_names, tables.knowledge_base_names(knowledge))]
    rows = tables.summed(parts, ["cue", "value"], CUE_COUNTS)
    return _private(rows.filter(pc.field("found") >= MIN_TEXTS))


def _private(rows: pa.Table) -> pa.Table:
    """Return rows of cues that are kept only if they are found often enough."""
    return with_columns(rows, public=np.zeros(len(rows)))


def _word_cue_rows(batch: LabelledTexts, layout: Layout) -> Iterator[pa.Table]:
    places = batch.places(layout)
    is_telling = batch.telling_words(layout)
    cues = word_cues(layout)
    for name, cue in cues.items():
        yield _counted(name, cue, layout.text, places["inside"], is_telling)
    for place in ("begins", "ends"):
        yield _counted(place, cues["inside"], layout.text, places[place], is_telling)


def _counted(
    name: str,
    cue: Cue,
    text: Ints,
    is_marked: np.ndarray,
    is_counted: np.ndarray,
    is_public: np.ndarray | None = None,
) -> pa.Table:
    """Return a cue's rows. A text counts once for a value, and as marked by its share of uses.

    The column `public` counts the uses that show the knowledge base to have the value too.
    """
    size = len(cue.values)
    value = cue.index[is_counted]
    in_text = pair_keys(value, text[is_counted])
    _, group, uses = np.unique(in_text, return_inverse=True, return_counts=True)
    weight = 1 / uses[group]
    found = np.bincount(value, weight, size).round()
    marked = np.bincount(value, weight * is_marked[is_counted], size)
    public = np.zeros(size) if is_public is None else np.bincount(cue.index, is_public, size)
    rows = tables.cue_rows(name, cue.values, found, marked)
    rows = with_columns(rows, public=public.astype(np.float64))  # Of no items, it is integers.
    return rows.filter(found > 0)


def _shareable(words: list[pa.Table], cues: list[pa.Table]) -> Lexicon:
    """Return the sums of these rows, without what only a few texts have. That may be private."""
    is_common = pc.field("texts") >= MIN_TEXTS
    is_kept = is_common | (pc.field("names") > 0) | (pc.field("word") == TOTAL)
    word_table = tables.summed_words(words).filter(is_kept)
    if not cues:
        return Lexicon(word_table, tables.NO_CUES)
    cue_table = tables.summed(cues, ["cue", "value"], [*CUE_COUNTS, "public"])
    is_kept = (pc.field("found") >= MIN_TEXTS) | (pc.field("public") > 0)
    return Lexicon(word_table, cue_table.filter(is_kept).drop_columns("public"))


def _aliases_among(names: set[str], knowledge: KnowledgeStore) -> set[str]:
    found = knowledge.spellings(list(set(normalise(names))))
    return names & {spelling[0] for spellings in found for spelling in spellings}


def _lower_case_share(texts: Sequence[str], knowledge: KnowledgeStore, lexicon: Lexicon) -> float:
    """Return how often the texts write in lower case a name that its aliases capitalise.

    Only long names of several words count, which are nearly sure to be mentions.
    """
    count = int(np.searchsorted(np.cumsum(list(map(len, texts))), CASE_SAMPLE)) + 1
    proposals = Proposals([text[:CASE_SAMPLE] for text in texts[:count]], knowledge, lexicon)
    known = proposals.known
    is_sure = proposals.of_known(~known.is_inflected & known.has_alias_in(Case.CAPITAL))
    is_sure &= (proposals.size > 1) & (proposals.end - proposals.start >= LONG_NAME)
    first_case = proposals.layout.chosen_case[proposals.first]
    is_recased = proposals.of_known(known.agreement["case_differs"])
    lower = np.sum(is_sure & (first_case == Case.LOWER))
    as_listed = np.sum(is_sure & (first_case == Case.CAPITAL) & ~is_recased)
    return float(lower / (lower + as_listed + 1))
