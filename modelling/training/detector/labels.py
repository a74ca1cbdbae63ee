"""Labelled texts, and which of their words and proposals are examples of what."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.corpus import Corpus
from modelling.data.indices import is_first, pair_keys
from modelling.data.ragged import expand
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.proposals import Proposals
from modelling.text.layout import Layout

BATCH_CHARACTERS = 500_000
"""Bounds the memory that a batch's proposals and features take."""


@dataclass(frozen=True)
class LabelledTexts:
    """A corpus, and how far its labels go."""

    corpus: Corpus
    labels_every_use: bool = True
    """A wiki does not: it links only a name's first use, and never a page's own subject."""

    @cached_property
    def texts(self) -> list[str]:
        """The documents' texts."""
        return self.corpus.documents["text"].to_pylist()

    @cached_property
    def lengths(self) -> Ints:
        """Each text's number of characters."""
        return np.array(list(map(len, self.texts)), np.int64)

    def of_documents(self, is_chosen: np.ndarray) -> "LabelledTexts":
        """Return the documents that a mask picks."""
        return replace(self, corpus=self.corpus.of_documents(is_chosen))

    def batches(self) -> Iterator["LabelledTexts"]:
        """Yield the documents in parts of about BATCH_CHARACTERS."""
        batch = self.lengths.cumsum() // BATCH_CHARACTERS
        return (self.of_documents(batch == number) for number in np.unique(batch))

    def subjects(self, knowledge: KnowledgeStore) -> Ints:
        """Return the row of the entity whose page each text is, or -1."""
        return knowledge.find_entities(self.corpus.documents["doc_id"].to_pylist())

    def runs(self, layout: Layout) -> tuple[Ints, Ints]:
        """Return the first and the last word of each label."""
        tokens = layout.tokens
        offset = tokens.text_start[self.corpus.document]
        start = offset + self.corpus.mentions["start_offset"].to_numpy()
        end = offset + self.corpus.mentions["end_offset"].to_numpy()
        first = np.searchsorted(tokens.end, start, "right")
        last = np.searchsorted(tokens.start, end) - 1
        return first[first <= last], last[first <= last]

    def places(self, layout: Layout) -> dict[str, np.ndarray]:
        """Return whether each word is `inside` a label, `begins` one and `ends` one."""
        first, last = self.runs(layout)
        words = {"inside": expand(first, last + 1)[1], "begins": first, "ends": last}
        return {place: np.bincount(words[place], minlength=len(layout)) > 0 for place in words}

    def telling_words(self, layout: Layout) -> np.ndarray:
        """Return whether the labels tell if each word is in a mention."""
        if self.labels_every_use:
            return np.ones(len(layout), bool)
        return is_first(pair_keys(layout.text, layout.key))

    def is_label(self, proposals: Proposals) -> np.ndarray:
        """Return whether each proposal is labelled as a mention."""
        found = proposals.find(*self.runs(proposals.layout))
        return np.bincount(found[found >= 0], minlength=len(proposals)) > 0

    def overlaps_label(self, proposals: Proposals) -> np.ndarray:
        """Return whether each proposal has a word of some label."""
        return proposals.sum_over_words(self.places(proposals.layout)["inside"]) > 0

    def telling_proposals(self, proposals: Proposals) -> np.ndarray:
        """Return whether the labels tell if each proposal is a mention.

        In a wiki, a name may be a mention with no link if the page has named its entity before,
        or if it is the page's own subject.
        """
        if self.labels_every_use:
            return np.ones(len(proposals), bool)
        is_label = self.is_label(proposals)
        is_in_label = self.overlaps_label(proposals)
        name = proposals.name_in_text
        is_excused = np.isin(name, name[is_label]) | (proposals.source["short_form"] >= 0)

        gold = proposals.knowledge.find_entities(self.corpus.mentions["gold"].to_pylist())
        rows = np.append(self.subjects(proposals.knowledge), gold)
        texts = np.append(np.arange(len(self.texts)), self.corpus.document)
        meant = pair_keys(proposals.text, proposals.entity_row + 1)
        is_excused |= np.isin(meant, pair_keys(texts, rows + 1)[rows >= 0])
        is_excused |= self._is_from_title(proposals)
        return is_label | (is_first(name) & (is_in_label | ~is_excused))

    def _is_from_title(self, proposals: Proposals) -> np.ndarray:
        """Return whether each proposal opens its page, or has only words of the page's title."""
        layout = proposals.layout
        titles = Layout(self.corpus.documents["doc_id"].to_pylist())
        index_of = {key: index for index, key in enumerate(layout.keys)}
        title_keys = np.array([index_of.get(key, len(index_of)) for key in titles.keys], np.int64)
        in_titles = pair_keys(titles.text, title_keys[titles.key])
        is_title_word = np.isin(pair_keys(layout.text, layout.key), in_titles)
        opens_page = is_first(layout.text)[proposals.first]
        return opens_page | (proposals.sum_over_words(is_title_word) == proposals.size)
