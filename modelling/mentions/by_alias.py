"""The default detector: it proposes spans from the aliases, and has learnt which are mentions.

The code, in the order that it is best read:

    proposals    the spans that might be mentions, from `alias_matching` and the like
    first_guess  a score from their spelling and from unlabelled text
    features     what a network corrects that guess from
    scorer       the two together
    selection    the choice among overlapping spans
    lexicon      the counts that all these use

`modelling/training/detector/` learns the lexicon and the scorer.
"""

from collections.abc import Sequence
from functools import cached_property

from modelling.mentions.interface import MentionDetector, Span
from modelling.mentions.lexicon import Lexicon
from modelling.mentions.proposals import Proposals
from modelling.mentions.scorer import Scorer
from modelling.mentions.selection import best_disjoint

MIN_LIKENESS = 0.8
"""That of an inflected alias. On validation data, most links by a lower likeness are wrong."""
MIN_LIKENESS_IF_CUT = 0.7
"""That of a name to the same with one more word."""


class AliasDetector(MentionDetector):
    """Finds the knowledge base's names, their forms and short forms, and names like them."""

    @property
    def min_likeness(self) -> float:
        """A network can be believed that a proper name is cut short. Nothing else can."""
        may_be_cut = self._scorer.network and not self._scorer.has_common_nouns
        return MIN_LIKENESS_IF_CUT if may_be_cut else MIN_LIKENESS

    def detect(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the likely proposals that go best together."""
        proposals = Proposals(texts, self.knowledge, self._lexicon)
        gain = self._scorer.probabilities(proposals) - self._scorer.threshold
        chosen = best_disjoint(proposals.start, proposals.end, gain)

        text = proposals.text[chosen]
        offset = proposals.layout.tokens.text_start[text]
        starts = (proposals.start[chosen] - offset).tolist()
        ends = (proposals.end[chosen] - offset).tolist()
        mentions: list[list[Span]] = [[] for _ in texts]
        for number, start, end in zip(text.tolist(), starts, ends, strict=True):
            mentions[number].append((start, end))
        return mentions

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon.of(self.knowledge)

    @cached_property
    def _scorer(self) -> Scorer:
        table = self.knowledge.detector_table("detector_weights")
        return Scorer() if table is None else Scorer.from_table(table)
