"""The steps of a training: IDF, the entity type network, each round's gate, NIL and confidence."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.corpus import Corpus
from modelling.data.mlp import Mlp, NamedMlp
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best.batch import PARTS_READ, Batch, Posterior
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.inference import (
    ListSummary,
    RoundInputs,
    compute,
    decided,
    posterior_from,
    predict,
)
from modelling.linkers.best.networks import Networks
from modelling.linkers.best.registry import GATE_INPUTS, NIL_INPUTS, features_without
from modelling.linkers.best.training import losses
from modelling.linkers.best.training.augmentation import (
    AUGMENTATIONS,
    GENERATED_AUGMENTATIONS,
    Augmentation,
    augment,
    lone,
)
from modelling.linkers.best.training.folds import FOLDS, topic_folds
from modelling.linkers.best.training.idf import inverse_document_frequencies
from modelling.linkers.best.training.short_texts import SHORT_COPIES, short_texts
from modelling.needs import Need
from modelling.training.curve import Epoch, describe
from modelling.training.data import TrainingData

VECTOR_GROUPS: tuple[Need, ...] = ("transe", "links", "encoder")
"""The feature groups that read the part of the knowledge store of the same name."""
MOST_AUGMENTED_MENTIONS = 10_000
"""In the copies of one augmentation. More cost memory, and teach the small gate nothing new."""

Idf = dict[str, float]


class Copy(NamedTuple):
    """One of the copies of a corpus that are trained on."""

    augmentation: Augmentation
    batch: Batch


class Procedure:
    """One training of a `best` model."""

    def __init__(
        self,
        config: BestConfig,
        knowledge: KnowledgeStore,
        seed: int,
        start: tuple[Networks, Idf] | None = None,
    ) -> None:
        """With a `start`, that model is fine-tuned. It keeps its IDF, features and rounds."""
        self._config = config
        self._knowledge = knowledge
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._start = start[0] if start else None
        self._start_idf = start[1] if start else {}

    def run(self, data: TrainingData) -> tuple[Networks, Idf, list[Epoch]]:
        """Return the networks, the IDF of terms, and a curve that has a point for each round."""
        self._knowledge.prefetch(PARTS_READ)
        is_sampled = self._sample(data.training)
        corpora = list(map(Corpus.of_documents, data.training, is_sampled))
        generated = [
            corpus and corpus.of_documents(mask)
            for corpus, mask in zip(data.generated, is_sampled, strict=False)
        ]
        plain = (Batch(corpus, self._knowledge, {}) for corpus in corpora)
        idf = self._start_idf or inverse_document_frequencies(plain)
        entity_type, out_of_fold, folds = self._fit_entity_types(corpora, idf)

        copies = list(self._copies(corpora, AUGMENTATIONS, folds, idf, out_of_fold))
        copies += self._copies(generated, GENERATED_AUGMENTATIONS, folds, idf, out_of_fold)
        if self._knowledge.has_popularity and not self._knowledge.is_from_wiki:
            copies += [
                self._as_short_texts(corpus, idf, entity_type) for corpus in corpora * SHORT_COPIES
            ]
        validation = [
            Batch(corpus, self._knowledge, idf, [entity_type], self._config.without)
            for corpus in data.validation
        ]
        networks, summaries, curve = self._fit_rounds(entity_type, copies, validation, data)
        return self._with_judges(networks, copies, summaries), idf, curve

    def _sample(self, corpora: Sequence[Corpus]) -> list[np.ndarray]:
        """Return a mask of each corpus's documents, which have about `most_mentions` in all."""
        share = self._config.most_mentions / sum(map(len, corpora))
        return [self._random.random(len(corpus.documents)) < share for corpus in corpora]

    def _copies(
        self,
        corpora: Sequence[Corpus | None],
        augmentations: Sequence[Augmentation],
        folds: Sequence[Ints],
        idf: Idf,
        type_networks: Sequence[Mlp],
    ) -> Iterator[Copy]:
        """Yield each corpus with each augmentation. Of large ones, each draws its own sample."""
        present = [
            (one, fold) for one, fold in zip(corpora, folds, strict=False) if one is not None
        ]
        share = MOST_AUGMENTED_MENTIONS / max(sum(len(corpus) for corpus, _ in present), 1)
        for augmentation, (corpus, fold) in product(augmentations, present):
            if share < 1 and augmentation != Augmentation():
                is_drawn = self._random.random(len(corpus.documents)) < share
                fold = fold[is_drawn[corpus.document]]
                corpus = corpus.of_documents(is_drawn)
            batch = Batch(
                augment(
                    lone(corpus) if augmentation.is_lone else corpus, augmentation, self._random
                ),
                self._knowledge,
                idf,
                type_networks=type_networks,
                without=self._config.without,
                mention_fold=fold,
                edge_share=augmentation.edge_share,
            )
            yield Copy(augmentation, batch)

    def _as_short_texts(self, corpus: Corpus, idf: Idf, entity_type: Mlp) -> Copy:
        """Return one more copy of a corpus, in which its names stand without their context."""
        texts = short_texts(Batch(corpus, self._knowledge, idf), self._random)
        batch = Batch(texts, self._knowledge, idf, [entity_type], self._config.without)
        return Copy(Augmentation(), batch)

    def _fit_entity_types(
        self, corpora: Sequence[Corpus], idf: Idf
    ) -> tuple[Mlp, list[Mlp], list[Ints]]:
        """Return the entity type network, one more for each fold, and each corpus's folds.

        A fold's network has not seen that fold. The gates are trained on its output, and so learn
        how far to rely on the network for topics that are new to it.
        """
        batches = [Batch(corpus, self._knowledge, idf) for corpus in corpora]
        folds = [topic_folds(batch, self._seed) for batch in batches]
        examples = losses.TypeExamples(batches, folds)
        start = self._start.entity_type if self._start else None
        out_of_fold = [examples.fit(self._seed, start, left_out) for left_out in range(FOLDS)]
        return examples.fit(self._seed, start), out_of_fold, folds

    def _fit_rounds(
        self,
        entity_type: Mlp,
        copies: Sequence[Copy],
        validation: Sequence[Batch],
        data: TrainingData,
    ) -> tuple[Networks, list[ListSummary], list[Epoch]]:
        """Train a gate for each round on the last one's posteriors, and sum up each copy's last."""
        config = self._config
        networks = Networks(entity_type, [])
        starts = self._start.gates if self._start else [None] * (config.rounds + 1)
        posteriors = [Posterior(batch, batch.prior) for _, batch in copies]
        curve = []
        for number, start in enumerate(starts, 1):
            started = time.perf_counter()
            inputs: list[RoundInputs] = []  # Frees the last round's before the next are made.
            inputs += (self._round_inputs(posterior, start) for posterior in posteriors)
            gate, loss = losses.fit_gate(inputs, config, self._seed, start)
            networks = replace(networks, gates=[*networks.gates, gate])
            posteriors = [
                posterior_from(copy.weighted_features(gate), copy.posterior.batch)
                for copy in inputs
            ]
            score = metrics.micro_f1(
                (batch.corpus, predict(networks, batch, nil_share=0)) for batch in validation
            )
            seconds = time.perf_counter() - started
            curve.append(Epoch(number, loss, score, config.learning_rate, seconds))
            data.report(number, len(starts), describe(curve[-1]))
        return networks, list(map(ListSummary, inputs, posteriors)), curve

    def _with_judges(
        self, networks: Networks, copies: Sequence[Copy], summaries: Sequence[ListSummary]
    ) -> Networks:
        """Add the NIL classifier, and then the network that calibrates what is left as a link.

        The first learns from the copies that have lost entities, and the second from the rest.
        """
        config = self._config
        start = self._start or networks
        with_nil: list[ListSummary] = []
        whole: list[ListSummary] = []
        for copy, summary in zip(copies, summaries, strict=True):
            (with_nil if copy.augmentation.nil_share else whole).append(summary)
        nil = None
        if config.nil_share:
            nil = losses.fit_nil_classifier(with_nil, config, self._seed, start.nil)
        linked = [(summary, decided(summary, nil, config.nil_share)) for summary in whole]
        confidence = losses.fit_confidence(linked, config, self._seed, start.confidence)
        return replace(networks, nil=nil, confidence=confidence)

    def _round_inputs(self, posterior: Posterior, start: NamedMlp | None) -> RoundInputs:
        """Return a copy's features and gate inputs, and free what later rounds do not need."""
        if start:
            inputs = RoundInputs.of(posterior, start.outputs, start.inputs)
        else:
            lacking = [group for group in VECTOR_GROUPS if not self._knowledge.has(group)]
            # The names are sorted, so that the registry's order does not reach the initial weights.
            features = features_without([*self._config.without, *lacking])
            inputs = RoundInputs.of(posterior, features, sorted(GATE_INPUTS))
        compute(list(NIL_INPUTS), posterior)  # The batch keeps those that read its texts.
        posterior.batch.free_texts()
        return inputs
