"""Line up the links found in plain text with a corpus's labels, and say what went wrong.

NIL answers and NIL labels are no links.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgel_common.arrays import Ints
from modelling.data.columns import nullable, positions_in, with_columns
from modelling.data.corpus import Corpus
from modelling.data.indices import pair_keys, take_or
from modelling.data.predictions import Predictions
from modelling.evaluation.labelling import Labelling

PLACE = ["doc_id", "start_offset", "end_offset", "mention"]
"""The columns that say where a mention stands."""


@dataclass(frozen=True)
class Spans:
    """The mentions of some texts, as positions that sort by text and then by offset."""

    start: Ints
    end: Ints

    @classmethod
    def of(cls, corpus: Corpus) -> "Spans":
        """Return the spans of a corpus's mentions."""
        start = np.array(corpus.mentions["start_offset"], np.int64)
        end = np.array(corpus.mentions["end_offset"], np.int64)
        return cls(pair_keys(corpus.document, start), pair_keys(corpus.document, end))

    def first_overlap_in(self, others: "Spans") -> Ints:
        """Return the first of the `others` that each span overlaps, or -1."""
        order = np.argsort(others.start, kind="stable")
        reach = np.maximum.accumulate(others.end[order])
        first = np.append(order, -1)[np.searchsorted(reach, self.start, side="right")]
        return np.where(take_or(others.start, first, 0) < self.end, first, -1)


@dataclass(frozen=True)
class Alignment:
    """The labels of some texts, beside what a model found in the same texts."""

    labelled: Corpus
    detected: Corpus
    """The same documents, in the same order, with the detector's mentions. None overlap."""
    predictions: Predictions
    """For the detected mentions."""
    labelling: Labelling

    # Each label, [labels]

    @cached_property
    def _overlapping(self) -> Ints:
        """The first detected mention that each label overlaps, or -1."""
        return Spans.of(self.labelled).first_overlap_in(Spans.of(self.detected))

    @cached_property
    def _same_span(self) -> Ints:
        """The detected mention that has each label's very span, or -1."""
        labels = Spans.of(self.labelled)
        detected = Spans.of(self.detected)
        starts_alike = take_or(detected.start, self._overlapping, -1) == labels.start
        ends_alike = take_or(detected.end, self._overlapping, -1) == labels.end
        return np.where(starts_alike & ends_alike, self._overlapping, -1)

    @cached_property
    def _is_found(self) -> np.ndarray:
        """Whether a link has each label's span and entity."""
        return (self._gold >= 0) & (take_or(self._answer, self._same_span, -1) == self._gold)

    @cached_property
    def _entities(self) -> pa.ChunkedArray:
        """The labels' and the candidates' entities, each once. Arrays hold indices into this."""
        scored = pa.array(self.predictions.lists.entity_ids, pa.string())
        every = pa.chunked_array([scored, *self.labelled.mentions["gold"].chunks])
        return pa.chunked_array([every.unique().drop_null()])

    @cached_property
    def _gold(self) -> Ints:
        """Each label's entity, or -1 for NIL."""
        return positions_in(self.labelled.mentions["gold"], self._entities)

    @cached_property
    def _label_causes(self) -> np.ndarray:
        """Why each label would not be found."""
        lists = self.predictions.lists
        entity = positions_in(pa.chunked_array([lists.entity_ids], pa.string()), self._entities)
        offered = pair_keys(lists.mention, entity[lists.entity])
        wanted = pair_keys(self._same_span, self._gold)
        causes = {
            "missed": self._overlapping < 0,
            "wrong span": self._same_span < 0,
            "detected, no candidate": ~np.isin(wanted, offered),
            "detected, cut in pre-ranking": np.isin(
                wanted, offered[np.isnan(self.predictions.score)]
            ),
            "detected, answered NIL": take_or(self._answer, self._same_span, -1) < 0,
        }
        return np.select(list(causes.values()), list(causes), "detected, outranked")

    # Each detected mention, [mentions]

    @cached_property
    def _answer(self) -> Ints:
        """Each detected mention's entity, or -1 for NIL."""
        return positions_in(pa.chunked_array([self.predictions.entity]), self._entities)

    @cached_property
    def _outcomes(self) -> np.ndarray:
        """How each detected mention compares with the labels, if it is a link."""
        mentions = np.arange(len(self.detected))
        spans = Spans.of(self.detected)
        labels = Spans.of(self.labelled)
        is_link = self._gold >= 0
        gold_spans = Spans(labels.start[is_link], labels.end[is_link])
        outcomes = {
            "right": np.isin(mentions, self._same_span[self._is_found]),
            "wrong entity": np.isin(mentions, self._same_span[is_link]),
            "wrong span": spans.first_overlap_in(gold_spans) >= 0,
            "spurious": (spans.first_overlap_in(labels) >= 0) | self._would_be_labelled,
        }
        return np.select(list(outcomes.values()), list(outcomes), "unlabelled")

    @property
    def _would_be_labelled(self) -> np.ndarray:
        """Whether each link's having no label shows that it is wrong."""
        if self.labelling == "first":
            linked = pair_keys(self.detected.document, self._answer)
            return ~np.isin(linked, pair_keys(self.labelled.document, self._gold))
        return np.full(len(self.detected), self.labelling == "all")

    # What follows from both

    def counts(self) -> np.ndarray:
        """Return each document's right links, links and labels, [documents, LEVELS, 3]."""
        is_link = self._answer >= 0
        is_gold = self._gold >= 0
        linked = self.detected.document[is_link]
        gold = self.labelled.document[is_gold]
        has_span = np.isin(self._outcomes[is_link], ["right", "wrong entity"])
        is_right = self._outcomes[is_link] == "right"

        linked_pairs, first_link = np.unique(
            pair_keys(linked, self._answer[is_link]), return_index=True
        )
        gold_pairs, first_label = np.unique(pair_keys(gold, self._gold[is_gold]), return_index=True)
        is_shared = np.isin(linked_pairs, gold_pairs)

        documents_by_level = [
            (linked[has_span], linked, gold),
            (linked[is_right], linked, gold),
            (linked[first_link[is_shared]], linked[first_link], gold[first_label]),
        ]
        size = len(self.labelled.documents)
        counts = [
            [np.bincount(documents, minlength=size) for documents in level]
            for level in documents_by_level
        ]
        return np.moveaxis(np.array(counts), -1, 0)

    def links(self) -> pa.Table:
        """Return each link's PLACE, entity, confidence and outcome."""
        answers = with_columns(
            self.detected.mentions.select(PLACE),
            doc_id=self.labelled.documents["doc_id"].take(self.detected.document),
            entity=self.predictions.entity,
            confidence=self.predictions.confidence,
            outcome=pa.array(self._outcomes, pa.string()),
        )
        return answers.filter(self._answer >= 0)

    def mistakes(self) -> pa.Table:
        """Return each label that no link got right, and then each spurious link.

        A label has the text, the entity and the confidence of the first mention that overlaps it.
        """
        overlapping = nullable(self._overlapping)
        labels = with_columns(
            self.labelled.mentions.select([*PLACE, "mention_id", "gold"]),
            cause=pa.array(self._label_causes, pa.string()),
            detected=self.detected.mentions["mention"].take(overlapping),
            entity=self.predictions.entity.take(overlapping),
            confidence=pa.array(self.predictions.confidence).take(overlapping),
        )
        unfound = labels.filter((self._gold >= 0) & ~self._is_found)
        links = self.links().filter(pc.field("outcome") == "spurious")
        spurious = with_columns(links, cause=links["outcome"], detected=links["mention"])
        return pa.concat_tables(
            [unfound, spurious.drop_columns("outcome")], promote_options="default"
        )
