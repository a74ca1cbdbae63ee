"""The `best` linker: rounds of weighing the evidence, and then a doubt that any candidate fits."""

import time
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kgel_common.arrays import Ints
from modelling.data.arrays import places
from modelling.data.corpus import Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import softmax
from modelling.evaluation import metrics
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.best import formula
from modelling.linkers.best.batch.terms import RAREST, Reading
from modelling.linkers.best.case import Case
from modelling.linkers.best.config import BestConfig
from modelling.linkers.best.features.entity_type import from_kind, topics
from modelling.linkers.best.features.graph import Graph
from modelling.linkers.best.formula import Evidence
from modelling.linkers.best.training.augmentation import HARDSHIPS, withheld
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.text.privacy import MIN_TEXTS
from modelling.training.curve import Epoch, describe
from modelling.training.data import TrainingData
from modelling.training.weights import Weights, joined, split

FOLDS = 3


class Best(LinkerModel):
    config: BestConfig

    def __init__(
        self, config: BestConfig, knowledge: KnowledgeStore, seed: int, device: str = "cpu"
    ) -> None:
        """It is small, so it runs on the CPU whatever the device."""
        self.config, self.seed = config, seed
        self.knowledge = knowledge.shuffled(config.shuffled, seed) if config.shuffled else knowledge
        self.networks: dict[str, Weights] = {}
        self.rarity: dict[str, float] = {}

    def load(self, weights: Weights, facts: Metadata) -> None:
        self.networks, self.rarity = split(weights), facts["rarity"]

    def predict(self, corpus: Corpus) -> Predictions:
        return self.decide(self.case(corpus))

    def case(
        self,
        corpus: Corpus,
        share: float = 1.0,
        kinds: Sequence[Weights] = (),
        fold: Ints | int = 0,
    ) -> Case:
        """In training: with only a `share` of the graph's edges, and each fold's own kinds."""
        self.knowledge.prefetch(["transe", "triples", "words"])
        reading = Reading(corpus, self.knowledge, self.rarity)
        share = 0.0 if "graph" in self.config.without else share
        fits = from_kind(reading, kinds or [self.networks["kind"]], fold)
        return Case(reading, fits, Graph(reading, self.knowledge, share), self.config.without)

    def decide(self, case: Case) -> Predictions:
        lists = case.corpus.lists
        belief = lists.shares
        for name in sorted(self.networks.keys() - {"kind", "nil"}):
            evidence = case.evidence(belief)
            terms, belief = self._weigh(name, evidence)
        nil = np.zeros(len(case.corpus))
        if "nil" in self.networks and self.config.nil_share:
            odds = formula.layers(self.networks["nil"], formula.doubts(evidence, belief))[:, 0]
            odds += np.log(self.config.nil_share / (1 - self.config.nil_share))
            nil = (1 + np.tanh(odds.astype(np.float64) / 2)) / 2
        kinds = np.array([name.partition(".")[0] for name in evidence.names])
        parts = {
            kind: terms[:, kinds == kind].sum(axis=1) for kind in dict.fromkeys(kinds.tolist())
        }
        score = terms.sum(axis=1, dtype=np.float64)
        return Predictions(lists, score, belief * (1 - nil[lists.mention]), nil, group_scores=parts)

    def fit(self, lesson: TrainingData) -> TrainingResult:
        from modelling.linkers.best.training import losses as training

        config, random, curve = self.config, np.random.default_rng(self.seed), list[Epoch]()
        share = config.most_mentions / sum(map(len, lesson.training))
        corpora = [c.of_documents(random.random(len(c.documents)) < share) for c in lesson.training]
        self.rarity = self._rarity(corpora)
        # The rounds learn how far to trust the kinds on topics that those were not fitted to.
        readings = [Reading(corpus, self.knowledge, self.rarity) for corpus in corpora]
        folds = [topics(reading, self.seed) % FOLDS for reading in readings]
        *apart, whole = (
            training.fit_kinds(readings, [fold != left_out for fold in folds], self.seed)
            for left_out in range(FOLDS + 1)
        )
        self.networks = {"kind": whole}
        del readings

        cases = [
            (hardship, self.case(withheld(corpus, hardship, random), hardship.edges, apart, fold))
            for hardship in HARDSHIPS
            for corpus, fold in zip(corpora, folds, strict=True)
        ]
        checks = [self.case(corpus) for corpus in lesson.validation]
        beliefs = [case.corpus.lists.shares for _, case in cases]
        for number in range(config.rounds + 1):
            started, name = time.perf_counter(), f"round{number:02}"
            lessons = [
                (c.corpus, c.evidence(b), b) for (_, c), b in zip(cases, beliefs, strict=True)
            ]
            self.networks[name], loss = training.fit_ranker(lessons, config, self.seed)
            beliefs = [self._weigh(name, evidence)[1] for _, evidence, _ in lessons]
            score = metrics.micro_f1((case.corpus, self.decide(case)) for case in checks)
            seconds = time.perf_counter() - started
            curve.append(Epoch(number + 1, loss, score, config.learning_rate, seconds))
            lesson.report(number + 1, config.rounds + 1, describe(curve[-1]))

        if config.nil_share:
            doubted = [
                (corpus, evidence, belief)
                for (hardship, _), (corpus, evidence, _), belief in zip(
                    cases, lessons, beliefs, strict=True
                )
                if hardship.nil
            ]
            self.networks["nil"] = training.fit_doubter(doubted, config, self.seed)
        return TrainingResult(joined(self.networks), curve, len(curve), {"rarity": self.rarity})

    def _weigh(self, network: str, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's terms, and the belief in it."""
        given = evidence.situation, evidence.measures, evidence.mention
        terms = formula.terms(self.networks[network], *given)
        return terms, softmax(terms.sum(axis=1, dtype=np.float64), evidence.mention)

    def _rarity(self, corpora: Sequence[Corpus]) -> dict[str, float]:
        """Each common term's inverse frequency among the texts and descriptions, up to RAREST."""
        counts, texts = Counter[str](), 0
        shareable = set[str]()
        for corpus in corpora:
            reading = Reading(corpus, self.knowledge, {})
            for bags in (reading.text, reading.description):
                counts.update(
                    dict(zip(reading.terms, np.bincount(bags.term).tolist(), strict=False))
                )
                texts += len(np.unique(bags.owner))
            shareable |= _shareable_terms(reading)
        scale = RAREST / np.log(max(texts, 4) / 2)
        common = sorted(term for term in shareable if counts[term] > 2)
        return {term: round(scale * np.log(texts / counts[term]), 2) for term in common}


def _shareable_terms(reading: Reading) -> set[str]:
    """Return the terms of descriptions, and those that enough different texts hold."""
    corpus = reading.corpus
    text_of_document = places(corpus.documents["text"], corpus.documents["text"])
    text_of_block = np.zeros(len(reading.text.offsets), np.int64)
    text_of_block[reading.block] = text_of_document[corpus.document]
    pairs = np.unique(text_of_block[reading.text.owner] * len(reading.terms) + reading.text.term)
    is_common = np.bincount(pairs % max(len(reading.terms), 1)) >= MIN_TEXTS
    return {reading.terms[at] for at in np.union1d(is_common.nonzero(), reading.description.term)}
