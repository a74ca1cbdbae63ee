"""Find mentions by the knowledge base's aliases."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from modelling.knowledge.name_statistics import Occurrence, link_probabilities
from modelling.knowledge.priors import look_up_priors
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.alias_matching import NEVER, PART_OF_A_NAME, match_aliases
from modelling.mentions.interface import MentionDetector, Span, without_overlaps
from modelling.text.normaliser import normalise
from modelling.text.short_forms import short_forms, usual_shortenings
from modelling.text.stop_words import STOP_WORDS
from modelling.text.tokeniser import WORD

MIN_LINK_PROBABILITY = 0.45
"""A match above this is a mention. It lies between the guesses that are to pass and to fail."""
DOCUMENTS_AT_ONCE = 1024
"""Bounds the memory that a corpus's matches take while they are counted."""


class AliasDetector(MentionDetector):
    """Finds the aliases that are usually mentions, and then their short forms in the same text."""

    def detect(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the longest likely aliases and their short forms."""
        spans = self._likely_aliases(texts)
        names = [
            {text[start:end] for start, end in in_text}
            for text, in_text in zip(texts, spans, strict=True)
        ]
        forms_of = self._short_forms(set().union(*names))
        mentions = []
        for text, in_text, own_names in zip(texts, spans, names, strict=True):
            forms = set().union(*(forms_of[name] for name in own_names))
            mentions.append(without_overlaps([*in_text, *_words_among(text, forms)]))
        return mentions

    def _likely_aliases(self, texts: Sequence[str]) -> list[list[Span]]:
        matches = match_aliases(texts, self.knowledge)
        names = []
        guesses: list[float] = []
        for text, in_text in zip(texts, matches, strict=True):
            names += [_counted_as(text, span, guess) for span, guess in in_text.items()]
            guesses += in_text.values()
        probabilities = iter(link_probabilities(names, guesses, self.knowledge))
        return [
            without_overlaps(span for span in in_text if next(probabilities) > MIN_LINK_PROBABILITY)
            for in_text in matches
        ]

    def _short_forms(self, names: set[str]) -> dict[str, set[str]]:
        """Return each name's short forms, which depend on whether it usually means a person."""
        priors = look_up_priors(names, self.knowledge)
        likeliest = [max(of_name, key=of_name.__getitem__) for of_name in priors.values()]
        are_people = self.knowledge.are_people(self.knowledge.find_entities(likeliest))
        return {
            name: short_forms(name, usual_shortenings(is_person))
            for name, is_person in zip(priors, are_people.tolist(), strict=True)
        }


def alias_occurrences(documents: pa.Table, knowledge: KnowledgeStore) -> Iterator[Occurrence]:
    """Yield the matches in a table of doc_id and text, for counting link probabilities."""
    for batch in documents.to_batches(DOCUMENTS_AT_ONCE):
        doc_ids = batch["doc_id"].to_pylist()
        texts = batch["text"].to_pylist()
        matches = match_aliases(texts, knowledge)
        for doc_id, text, guesses in zip(doc_ids, texts, matches, strict=True):
            spans = [span for span, guess in guesses.items() if guess != NEVER]
            for start, end in spans:
                is_likely = guesses[start, end] > MIN_LINK_PROBABILITY
                yield Occurrence(doc_id, (start, end), text[start:end], is_likely)
            for span in without_overlaps(spans):
                if guesses[span] == PART_OF_A_NAME:
                    yield Occurrence(doc_id, span, _counted_as(text, span, PART_OF_A_NAME), False)


def _counted_as(text: str, span: Span, guess: float) -> str:
    """Return the name whose counts apply. `Chelsea` in `Chelsea Clinton` has counts of its own."""
    start, end = span
    name = text[start:end]
    return f"{name} \u2026" if guess == PART_OF_A_NAME else name


def _words_among(text: str, forms: set[str]) -> list[Span]:
    """Return the capitalised words of a text that normalise to one of `forms`."""
    if not forms:
        return []
    capitalised = [word for word in WORD.finditer(text) if word[0][0].isupper()]
    keys = normalise(word[0] for word in capitalised)
    return [
        word.span()
        for word, key in zip(capitalised, keys, strict=True)
        if key in forms and word[0].lower() not in STOP_WORDS
    ]
