"""The words of a corpus: of its texts, its mentions, and its candidates' names and descriptions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kgel_common.arrays import Floats, Ints
from modelling.data.corpus import Corpus
from modelling.data.ragged import expand, offsets_of
from modelling.data.vectors import unit
from modelling.encoders.context import Context
from modelling.knowledge.descriptions import describe_candidates
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best.batch.bags import Bags, numbered_words
from modelling.text.normaliser import STEM_LENGTH, normalise, normalise_column, unqualified
from modelling.text.tokeniser import is_content

BLOCK = 100
"""The most mentions that are decided together."""
MARGIN = 300
"""Tokens before and after a block's mentions that count as its text."""
NEAR = 12
"""Tokens on each side of a mention."""
MAX_TOKEN_WORDS = 16
"""Words of one hyphenated token that count. Without a limit, a long one takes quadratic memory."""
DESCRIPTION = 300
"""Characters."""
RAREST = 8.0
"""The weight of a term that training never saw."""


@dataclass(frozen=True)
class Senses:
    """A sense is one entity under one name, in one block."""

    mention: Ints
    """The first that has it."""
    name: Ints
    block: Ints
    entity: Ints
    profile: Ints
    of_candidate: Ints
    voice: np.ndarray
    """For each candidate, one over the number of mentions with its name."""

    def held(self, belief: np.ndarray) -> np.ndarray:
        """The mean belief in each sense, from that in each candidate."""
        return np.bincount(self.of_candidate, belief * self.voice, len(self.name))


class Reading:
    def __init__(
        self, corpus: Corpus, knowledge: KnowledgeStore, weights: Mapping[str, float]
    ) -> None:
        """`weights` say how rare each term is."""
        self.corpus, self.context, self.words = corpus, Context(corpus), knowledge.words
        self.profiles = profiles = describe_candidates(corpus, knowledge)
        self.block = _blocks(corpus.document)
        """Each mention's."""
        self.spelt, self.titles = corpus.mentions["mention"], profiles.names
        self.short_titles = unqualified(self.titles)
        described = pc.utf8_slice_codeunits(profiles.descriptions.fill_null(""), 0, DESCRIPTION)
        tokens = pa.chunked_array([self.context.tokens.words], pa.string())
        texts = self.spelt, self.titles, self.short_titles, described
        spellings, (*found, in_tokens) = numbered_words(*texts, tokens)

        words = spellings.to_pylist()
        terms = pa.array(
            [word[:STEM_LENGTH] for word in normalise(words)], pa.string()
        ).dictionary_encode()
        counts = [is_content(word) or word.isdigit() or word.isupper() for word in words]
        self._term_of = np.where(counts, terms.indices.to_numpy(), -1).astype(np.int64)
        self.terms: list[str] = terms.dictionary.to_pylist()
        self.weight = np.array([weights.get(term, RAREST) for term in self.terms], np.float32)
        used, self._row = np.unique(self.words.find_words(words), return_inverse=True)
        self.table = self.words.centred(used)
        """The vectors of the words that occur."""

        self.mention, self.title, self.short_title, self.description = (
            Bags.of(*some, self._term_of, len(text))
            for some, text in zip(found, texts, strict=True)
        )
        self.text, self.near = self._around(*in_tokens)

    def _around(self, token: Ints, word: Ints) -> tuple[Bags, Bags]:
        """The terms in each block's text, and near each mention. A token may have several words."""
        first, after, (low, high) = self.context.first, self.context.after, self.context.document
        offsets = offsets_of(token, len(self.context.tokens.words))

        def within(*spans: tuple[Ints, Ints]) -> Bags:
            owner, place = np.hstack([expand(start, stop) for start, stop in spans])
            spelling = self.context.tokens.word[place]
            last = np.minimum(offsets[spelling + 1], offsets[spelling] + MAX_TOKEN_WORDS)
            piece, at = expand(offsets[spelling], last)
            return Bags.of(owner[piece], word[at], self._term_of, len(spans[0][0]))

        opens, closes = np.diff(self.block, prepend=-1) != 0, np.diff(self.block, append=-1) != 0
        text = np.maximum(first - MARGIN, low)[opens], np.minimum(after + MARGIN, high)[closes]
        near = (np.maximum(first - NEAR, low), first), (after, np.minimum(after + NEAR, high))
        return within(text), within(*near)

    @cached_property
    def name(self) -> Ints:
        """A number for each mention, shared by those of its block that are spelt alike."""
        spelling = pc.dictionary_encode(
            normalise_column(self.spelt).combine_chunks()
        ).indices.to_numpy()
        return np.unique(self.block << 32 | spelling, return_inverse=True)[1]

    @cached_property
    def senses(self) -> Senses:
        lists, name = self.corpus.lists, self.name[self.corpus.lists.mention]
        _, first, sense = np.unique(
            name << 32 | lists.entity, return_index=True, return_inverse=True
        )
        mention, profile = lists.mention[first], self.profiles.of_candidate[first]
        voice = 1 / np.bincount(self.name)[name]
        return Senses(
            mention, name[first], self.block[mention], lists.entity[first], profile, sense, voice
        )

    @cached_property
    def further(self) -> Bags:
        """For each candidate, the terms of its title that its mention lacks."""
        mention, title = self.corpus.lists.mention, self.title
        owner, at = title.spread(self.profiles.of_candidate)
        lacks = ~self.mention.has(mention[owner], title.term[at])
        owner, term, word = owner[lacks], title.term[at[lacks]], title.word[at[lacks]]
        return Bags(owner, term, word, offsets_of(owner, len(mention)), owner << 32 | term)

    @cached_property
    def text_vectors(self) -> Floats:
        return self.vectors(self.text)

    @cached_property
    def near_vectors(self) -> Floats:
        return self.vectors(self.near)

    def vectors(self, bags: Bags) -> Floats:
        """The direction of each text's words. The rare ones count most."""
        return unit(self._matrix(bags, self.weight[bags.term]) @ self.table)

    @cached_property
    def further_words(self) -> sparse.csr_array:
        """Times `table`, this is a vector for what each candidate's title adds to its mention."""
        bags = self.further
        return self._matrix(bags, np.diff(bags.offsets)[bags.owner] ** -0.5)

    def _matrix(self, bags: Bags, weights: np.ndarray) -> sparse.csr_array:
        shape = len(bags.offsets) - 1, len(self.table)
        return sparse.csr_array(
            (weights.astype(np.float32), self._row[bags.word], bags.offsets), shape
        )


def _blocks(document: Ints) -> Ints:
    """A long document is cut into equal parts."""
    sizes = np.diff(np.flatnonzero(np.diff(document, prepend=-1, append=-1)))
    owner, place = expand(np.zeros_like(sizes), sizes)
    parts = -(-sizes // BLOCK)
    return (parts.cumsum() - parts)[owner] + place * parts[owner] // sizes[owner]
