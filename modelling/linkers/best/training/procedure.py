"""The steps of a training: IDF, the entity type network, each round's gate, the NIL classifier."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.corpus import Corpus
from modelling.data.mlp import Mlp
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best.batch import PARTS_READ, Batch, Posterior
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.inference import RoundInputs, compute, posterior_from, predict
from modelling.linkers.best.networks import Networks
from modelling.linkers.best.registry import GATE_INPUTS, NIL_INPUTS, features_without
from modelling.linkers.best.training import losses
from modelling.linkers.best.training.augmentation import (
    AUGMENTATIONS,
    GENERATED_AUGMENTATIONS,
    Augmentation,
    augment,
)
from modelling.linkers.best.training.folds import FOLDS, topic_folds
from modelling.linkers.best.training.idf import inverse_document_frequencies
from modelling.linkers.best.training.short_texts import SHORT_COPIES, short_texts
from modelling.needs import Need
from modelling.training.curve import Epoch, describe
from modelling.training.data import TrainingData

VECTOR_GROUPS: tuple[Need, ...] = ("transe", "links")
"""The feature groups that read the part of the knowledge store of the same name."""


class Procedure:
    """One training of a `best` model."""

    def __init__(self, config: BestConfig, knowledge: KnowledgeStore, seed: int) -> None:
        self._config = config
        self._knowledge = knowledge
        self._seed = seed
        self._random = np.random.default_rng(seed)

    def run(self, data: TrainingData) -> tuple[Networks, dict[str, float], list[Epoch]]:
        """Return the networks, the IDF of terms, and a curve that has a point for each round."""
        self._knowledge.prefetch(PARTS_READ)
        is_sampled = self._sample(data.training)
        corpora = list(map(Corpus.of_documents, data.training, is_sampled))
        generated = [
            corpus and corpus.of_documents(mask)
            for corpus, mask in zip(data.generated, is_sampled, strict=False)
        ]
        idf = inverse_document_frequencies(Batch(corpus, self._knowledge, {}) for corpus in corpora)
        entity_type, out_of_fold, folds = self._fit_entity_types(corpora, idf)

        without = self._config.without
        copies = []
        for lists, augmentations in (corpora, AUGMENTATIONS), (generated, GENERATED_AUGMENTATIONS):
            for augmentation, (corpus, fold) in product(
                augmentations, zip(lists, folds, strict=False)
            ):
                if corpus is None:
                    continue
                batch = Batch(
                    augment(corpus, augmentation, self._random),
                    self._knowledge,
                    idf,
                    type_networks=out_of_fold,
                    without=without,
                    mention_fold=fold,
                    edge_share=augmentation.edge_share,
                )
                copies.append((augmentation, batch))
        if self._knowledge.has_popularity and not self._knowledge.is_from_wiki:
            copies += [
                self._as_short_texts(corpus, idf, entity_type) for corpus in corpora * SHORT_COPIES
            ]
        validation = [
            Batch(corpus, self._knowledge, idf, [entity_type], without)
            for corpus in data.validation
        ]
        networks, curve = self._fit_rounds(Networks(entity_type, []), copies, validation, data)
        return networks, idf, curve

    def _sample(self, corpora: Sequence[Corpus]) -> list[np.ndarray]:
        """Return a mask of each corpus's documents, which have about `most_mentions` in all."""
        share = self._config.most_mentions / sum(map(len, corpora))
        return [self._random.random(len(corpus.documents)) < share for corpus in corpora]

    def _as_short_texts(
        self, corpus: Corpus, idf: dict[str, float], entity_type: Mlp
    ) -> tuple[Augmentation, Batch]:
        """Return one more copy of a corpus, in which its names stand without their context."""
        texts = short_texts(Batch(corpus, self._knowledge, idf), self._random)
        batch = Batch(texts, self._knowledge, idf, [entity_type], self._config.without)
        return Augmentation(), batch

    def _fit_entity_types(
        self, corpora: Sequence[Corpus], idf: dict[str, float]
    ) -> tuple[Mlp, list[Mlp], list[Ints]]:
        """Return the entity type network, one more for each fold, and each corpus's folds.

        A fold's network has not seen that fold. The gates are trained on its output, and so learn
        how far to rely on the network for topics that are new to it.
        """
        batches = [Batch(corpus, self._knowledge, idf) for corpus in corpora]
        folds = [topic_folds(batch, self._seed) for batch in batches]
        out_of_fold = []
        for left_out in range(FOLDS):
            masks = [fold != left_out for fold in folds]
            out_of_fold.append(losses.fit_entity_type(batches, masks, self._seed))
        everything = [np.ones(batch.mention_count, bool) for batch in batches]
        return losses.fit_entity_type(batches, everything, self._seed), out_of_fold, folds

    def _fit_rounds(
        self,
        networks: Networks,
        copies: Sequence[tuple[Augmentation, Batch]],
        validation: Sequence[Batch],
        data: TrainingData,
    ) -> tuple[Networks, list[Epoch]]:
        """Add a gate for each round, trained on the last one's posteriors; then add NIL."""
        config = self._config
        posteriors = [Posterior(batch, batch.prior) for _, batch in copies]
        curve = []
        for number in range(1, config.rounds + 2):
            started = time.perf_counter()
            inputs: list[RoundInputs] = []  # Frees the last round's before the next are made.
            inputs += map(self._round_inputs, posteriors)
            gate, loss = losses.fit_gate(inputs, config, self._seed)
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
            data.report(number, config.rounds + 1, describe(curve[-1]))

        if config.nil_share:
            with_nil = [
                (inputs[index], posteriors[index])
                for index, (augmentation, _) in enumerate(copies)
                if augmentation.nil_share
            ]
            nil = losses.fit_nil_classifier(with_nil, config, self._seed)
            networks = replace(networks, nil=nil)
        return networks, curve

    def _round_inputs(self, posterior: Posterior) -> RoundInputs:
        """Return a copy's features and gate inputs, and free what later rounds do not need."""
        # The names are sorted, so that the registry's order does not reach the initial weights.
        features = features_without([*self._config.without, *self._groups_lacking_data()])
        inputs = RoundInputs.of(posterior, features, sorted(GATE_INPUTS))
        compute(list(NIL_INPUTS), posterior)  # The batch keeps those that read its texts.
        posterior.batch.free_texts()
        return inputs

    def _groups_lacking_data(self) -> list[str]:
        """Return the feature groups whose vectors the knowledge base lacks."""
        return [group for group in VECTOR_GROUPS if not self._knowledge.has(group)]
