"""A corpus as RSVN's two tasks see it: candidates to link, and mentions to type."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from kgel_common.arrays import Floats
from modelling.data.corpus import Corpus
from modelling.data.ragged import ranks
from modelling.knowledge.descriptions import describe_candidates
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.rsvn.inputs import Ids, Input, InputBuilder
from modelling.linkers.rsvn.textrank import keywords

# The tasks, by the names that their networks' weights are saved under.
LINKING = "linking"
TYPING = "typing"


class Example(NamedTuple):
    """A labelled input."""

    input: Input
    targets: list[bool]
    """Whether each of the network's outputs is right for it."""


class TaskInputs:
    """Makes both tasks' inputs and examples from one corpus.

    `logit_biases` is [candidates]. `types` are the typing network's outputs, and `type_names` the
    tokens that go before a text to be typed, if any do.
    """

    def __init__(
        self,
        corpus: Corpus,
        knowledge: KnowledgeStore,
        builder: InputBuilder,
        logit_biases: Floats,
        types: Sequence[str],
        type_names: Ids | None,
    ) -> None:
        self.corpus = corpus
        self._knowledge = knowledge
        self._builder = builder
        self._logit_biases = logit_biases.tolist()
        self._types = types
        self._type_names = type_names
        self._mentions = builder.tokenise_mentions(corpus)

    def for_linking(self, candidates: Iterable[int]) -> list[Input]:
        """Return an input for each candidate: its marked mention, and then its description."""
        mention = self.corpus.lists.mention
        inputs = []
        for candidate in candidates:
            text = self._mentions[mention[candidate]]
            pair = self._builder.join(text, self._descriptions[candidate])
            inputs.append(pair._replace(logit_bias=self._logit_biases[candidate]))
        return inputs

    def for_typing(self, mentions: Iterable[int]) -> list[Input]:
        """Return an input for each mention: the names of the types, and then its marked text."""
        return [
            self._builder.join(self._mentions[mention], self._type_names, text_first=False)
            for mention in mentions
        ]

    def linking_examples(self, random: np.random.Generator) -> list[Example]:
        """Return each mention's right candidate, and a draw of its wrong ones."""
        is_gold = self.corpus.is_gold
        rank = ranks(self.corpus.lists.mention, is_gold, random.random(len(is_gold)))
        chosen = np.flatnonzero(is_gold | (rank < self._builder.config.negatives))
        return list(map(Example, self.for_linking(chosen), is_gold[chosen, None].tolist()))

    def typing_examples(self) -> list[Example]:
        """Return each mention that is labelled with types."""
        labels = self.corpus.mentions["nil_types"].to_pylist()
        mentions = [mention for mention, types in enumerate(labels) if types]
        return [
            Example(item, [name in labels[mention] for name in self._types])
            for mention, item in zip(mentions, self.for_typing(mentions), strict=True)
        ]

    @cached_property
    def _descriptions(self) -> list[Ids]:
        """The tokens of each candidate's name, keywords and description."""
        entities = describe_candidates(self.corpus, self._knowledge)
        descriptions = pc.fill_null(entities.descriptions, "").to_pylist()
        count = self._builder.config.keywords
        texts = []
        for name, description in zip(entities.names.to_pylist(), descriptions, strict=True):
            chosen = keywords(description, count) if count else []
            texts.append("; ".join(filter(None, [name, *chosen, description])))
        of_entity = self._builder.tokenise_descriptions(texts)
        return [of_entity[entity] for entity in entities.of_candidate.tolist()]


def examples_for(
    task: str, corpora: Sequence[TaskInputs], random: np.random.Generator
) -> list[Example]:
    """Return one epoch's examples for a task, from all the corpora."""
    examples = []
    for inputs in corpora:
        examples += inputs.linking_examples(random) if task == LINKING else inputs.typing_examples()
    return examples
