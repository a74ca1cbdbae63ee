"""A corpus as RSVN's two tasks see it: pairs to link, and mentions to type."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from modelling.data.corpus import Corpus
from modelling.data.ragged import ranks
from modelling.knowledge.descriptions import describe_candidates
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.rsvn.inputs import Ids, Input, Reader
from modelling.linkers.rsvn.textrank import keywords
from modelling.linkers.rsvn.training import Example


class Tasks:
    def __init__(
        self, corpus: Corpus, knowledge: KnowledgeStore, reader: Reader, head_starts: np.ndarray
    ) -> None:
        self.corpus, self.knowledge, self.reader = corpus, knowledge, reader
        self.texts, self.head_starts = reader.marked(corpus), head_starts.tolist()

    def pairs(self, candidates: Iterable[int]) -> list[Input]:
        mention, (described, which) = self.corpus.lists.mention, self._descriptions
        joined = (
            (c, self.reader.join(self.texts[mention[c]], described[which[c]])) for c in candidates
        )
        return [pair._replace(head_start=self.head_starts[c]) for c, pair in joined]

    def typed(self, mentions: Iterable[int], labels: Ids | None) -> list[Input]:
        return [self.reader.join(self.texts[at], labels, text_first=False) for at in mentions]

    def linking_examples(self, random: np.random.Generator) -> list[Example]:
        """Each mention's right candidate, and a draw of its wrong ones."""
        is_gold, mention = self.corpus.is_gold, self.corpus.lists.mention
        drawn = ranks(mention, is_gold, random.random(len(mention))) < self.reader.config.negatives
        chosen = np.flatnonzero(is_gold | drawn)
        return list(zip(self.pairs(chosen), is_gold[chosen, None].tolist(), strict=True))

    def typing_examples(self, types: Sequence[str], labels: Ids | None) -> list[Example]:
        given = {
            at: some
            for at, some in enumerate(self.corpus.mentions["nil_types"].to_pylist())
            if some
        }
        right = ([name in some for name in types] for some in given.values())
        return list(zip(self.typed(given, labels), right, strict=True))

    @cached_property
    def _descriptions(self) -> tuple[list[Ids], list[int]]:
        """The distinct candidates' tokens, and each candidate's place among them."""
        known, count = describe_candidates(self.corpus, self.knowledge), self.reader.config.keywords
        columns = known.names.to_pylist(), pc.fill_null(known.descriptions, "").to_pylist()
        texts = [
            "; ".join(filter(None, [name, *(keywords(text, count) if count else ()), text]))
            for name, text in zip(*columns, strict=True)
        ]
        return self.reader.described(texts), known.of_candidate.tolist()
