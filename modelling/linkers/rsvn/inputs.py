"""Token ids for the encoder: a marked text with a candidate, or with the names of the types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.linkers.rsvn.config import RsvnConfig

Ids = list[int]
MARKER = " #"
"""Stands on each side of the mention."""
MAX_TOKEN_LENGTH = 12
"""Characters that are read for each token wanted, so that a long text is not read whole."""


class MentionInContext(NamedTuple):
    """The token ids of a mention, and of the text on each side of it."""

    before: Ids
    mention: Ids
    after: Ids


class Input(NamedTuple):
    """One input of the encoder. `ids` and `segments` are [tokens]."""

    ids: Ids
    segments: Ids
    positions: tuple[int, int, int]
    """Where CLS and the mention's first and last tokens are."""
    logit_bias: float = 0.0
    """Added to the network's outputs for it."""


@dataclass(frozen=True)
class Batch:
    """Inputs as padded tensors, [inputs, tokens]; but `positions` is [inputs, 3]."""

    ids: Tensor
    segments: Tensor
    mask: Tensor
    """Which tokens are not padding."""
    positions: Tensor

    @classmethod
    def of(cls, inputs: Sequence[Input], device: torch.device, min_width: int = 0) -> "Batch":
        """Pad inputs to the longest of them, or to `min_width` if that is more."""
        lengths = [len(item.ids) for item in inputs]
        width = max(min_width, *lengths)

        def padded(rows: list[Ids]) -> Tensor:
            return torch.tensor([row + [0] * (width - len(row)) for row in rows], device=device)

        return cls(
            ids=padded([item.ids for item in inputs]),
            segments=padded([item.segments for item in inputs]),
            mask=(torch.arange(width) < torch.tensor(lengths)[:, None]).to(device),
            positions=torch.tensor([item.positions for item in inputs], device=device),
        )


def by_length(inputs: Sequence[Input], max_tokens: int) -> Iterator[list[int]]:
    """Yield indices of `inputs`, in batches of like length that have up to so many tokens."""
    order = sorted(range(len(inputs)), key=lambda index: -len(inputs[index].ids))
    start = 0
    while start < len(order):
        size = max(1, max_tokens // len(inputs[order[start]].ids))
        yield order[start : start + size]
        start += size


class _Slot(NamedTuple):
    """One token of a tokenizer's template for an input."""

    sequence: int | None
    """Which of the input's texts stands here, or None for a special token."""
    token: int
    segment: int


def _template(sample: Encoding) -> list[_Slot]:
    return list(map(_Slot, sample.sequence_ids, sample.ids, sample.type_ids))


class InputBuilder:
    """Tokenises texts and joins them into inputs. The encoder can take up to `max_tokens`."""

    def __init__(self, tokenizer: Tokenizer, config: RsvnConfig, max_tokens: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A "[SEP]" in a text is text.
        self.tokenizer = tokenizer
        self.config = config
        self.max_tokens = max_tokens
        [self.marker] = self.tokenise([MARKER])
        self._single_template = _template(tokenizer.encode("a"))
        self._pair_template = _template(tokenizer.encode("a", "a"))

    def tokenise(self, texts: list[str]) -> list[Ids]:
        """Return each text's token ids, with no special tokens."""
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def tokenise_mentions(self, corpus: Corpus) -> list[MentionInContext]:
        """Tokenise each mention apart from its context, so that no cut can fall inside it."""
        side = self.config.context or self.config.max_length
        reach = side * MAX_TOKEN_LENGTH
        texts = corpus.documents["text"].to_pylist()
        starts = corpus.mentions["start_offset"].to_pylist()
        ends = corpus.mentions["end_offset"].to_pylist()
        pieces = []
        for document, start, end in zip(corpus.document.tolist(), starts, ends, strict=True):
            text = texts[document]
            text_before = text[max(start - reach, 0) : start].rstrip()
            pieces += [text_before, f" {text[start:end]}", text[end : end + reach]]
        ids = self.tokenise(pieces)
        return [
            MentionInContext(before[-side:], mention, after[:side])
            for before, mention, after in zip(ids[::3], ids[1::3], ids[2::3], strict=True)
        ]

    def tokenise_descriptions(self, texts: list[str]) -> list[Ids]:
        """Tokenise as much of each description as an input may have."""
        limit = self.config.description or self.config.max_length
        beginnings = [text[: limit * MAX_TOKEN_LENGTH] for text in texts]
        return [ids[:limit] for ids in self.tokenise(beginnings)]

    def join(self, text: MentionInContext, other: Ids | None, text_first: bool = True) -> Input:
        """Return the input of a marked text and any `other` tokens (figures 3 to 5).

        If they are too long, the context and `other` share what the mention leaves.
        """
        template = self._single_template if other is None else self._pair_template
        mention = [*self.marker, *text.mention, *self.marker]
        required = len(mention) + [slot.sequence for slot in template].count(None)
        if required > self.max_tokens:
            raise ModelError(
                f"a mention has {len(text.mention):,} tokens: too many for the encoder"
            )
        # Of two parts that compete for room, each gets half, and what the other leaves.
        room = max(min(self.config.max_length, self.max_tokens) - required, 0)
        other_kept = (other or [])[: max(room // 2, room - len(text.before) - len(text.after))]
        room -= len(other_kept)
        left = min(len(text.before), max(room // 2, room - len(text.after)))
        marked = text.before[len(text.before) - left :] + mention + text.after[: room - left]

        is_first = text_first or other is None
        sequences = {0: marked, 1: other_kept} if is_first else {0: other_kept, 1: marked}
        ids: Ids = []
        segments: Ids = []
        first = 0
        for sequence, token, segment in template:
            # A template may have several tokens for one text, which goes in at the first.
            part = [token] if sequence is None else sequences.pop(sequence, [])
            if part is marked:
                first = len(ids) + left + len(self.marker)
            ids += part
            segments += [segment] * len(part)
        return Input(ids, segments, (0, first, first + max(len(text.mention) - 1, 0)))
