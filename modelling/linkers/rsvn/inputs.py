"""Token ids for the encoder: a marked text with a candidate, or with the names of the types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from kgel_common.errors import ModelError
from modelling.data.corpus import Corpus
from modelling.linkers.rsvn.config import RsvnConfig

Ids = list[int]
MARKER = " #"
LONGEST_TOKEN = 12
"""Characters that are read for each token wanted, so that a long text is not read whole."""


class Marked(NamedTuple):
    before: Ids
    mention: Ids
    after: Ids


class Input(NamedTuple):
    ids: Ids
    segments: Ids
    places: tuple[int, int, int]
    """Of CLS, and of the mention's first and last tokens."""
    head_start: float = 0.0
    """Added to its logits."""


@dataclass(frozen=True)
class Batch:
    ids: Tensor
    segments: Tensor
    mask: Tensor
    places: Tensor

    @classmethod
    def of(cls, inputs: Sequence[Input], device: torch.device, width: int = 0) -> "Batch":
        lengths = [len(one.ids) for one in inputs]
        width = max(width, *lengths)
        ids, segments, places, _ = zip(*inputs, strict=True)
        padded = ([row + [0] * (width - len(row)) for row in rows] for rows in (ids, segments))
        mask = torch.arange(width) < torch.tensor(lengths)[:, None]
        tensors = *map(torch.tensor, padded), mask, torch.tensor(places)
        return cls(*(tensor.to(device) for tensor in tensors))


def by_length(inputs: Sequence[Input], tokens: int) -> Iterator[list[int]]:
    """Places in `inputs`, in batches of like length and up to so many tokens."""
    order = sorted(range(len(inputs)), key=lambda at: -len(inputs[at].ids))
    done = 0
    while done < len(order):
        size = max(1, tokens // len(inputs[order[done]].ids))
        yield order[done : done + size]
        done += size


class Reader:
    def __init__(self, tokenizer: Tokenizer, config: RsvnConfig, longest: int) -> None:
        """`longest` is the most tokens that the encoder can take."""
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A "[SEP]" in a text is text.
        self.tokenizer, self.config, self.longest = tokenizer, config, longest
        [self.marker] = self.tokens([MARKER])
        self._templates = {}
        for count, sample in enumerate([tokenizer.encode("a"), tokenizer.encode("a", "a")], 1):
            slots = zip(sample.sequence_ids, sample.ids, sample.type_ids, strict=True)
            self._templates[count] = list(slots)

    def tokens(self, texts: list[str]) -> list[Ids]:
        return [e.ids for e in self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def marked(self, corpus: Corpus) -> list[Marked]:
        """Each mention is read apart from its context, so that no cut can fall inside it."""
        texts, side = (
            corpus.documents["text"].to_pylist(),
            self.config.context or self.config.max_length,
        )
        starts, ends = (
            corpus.mentions[name].to_pylist() for name in ("start_offset", "end_offset")
        )
        pieces, reach = [], side * LONGEST_TOKEN
        for document, start, end in zip(corpus.document.tolist(), starts, ends, strict=True):
            text = texts[document]
            before, after = text[max(start - reach, 0) : start].rstrip(), text[end : end + reach]
            pieces += [before, f" {text[start:end]}", after]
        ids = self.tokens(pieces)
        return [
            Marked(before[-side:], mention, after[:side])
            for before, mention, after in zip(ids[::3], ids[1::3], ids[2::3], strict=True)
        ]

    def described(self, texts: list[str]) -> list[Ids]:
        most = self.config.description or self.config.max_length
        return [ids[:most] for ids in self.tokens([text[: most * LONGEST_TOKEN] for text in texts])]

    def join(self, text: Marked, other: Ids | None, text_first: bool = True) -> Input:
        """If they are too long, the context and `other` share what the mention leaves."""
        template = self._templates[1 if other is None else 2]
        mention = [*self.marker, *text.mention, *self.marker]
        fixed = len(mention) + sum(sequence is None for sequence, _, _ in template)
        if fixed > self.longest:
            raise ModelError(
                f"a mention has {len(text.mention):,} tokens: too many for the encoder"
            )
        room = max(min(self.config.max_length, self.longest) - fixed, 0)
        kept = (other or [])[: max(room // 2, room - len(text.before) - len(text.after))]
        room -= len(kept)
        left = min(len(text.before), max(room // 2, room - len(text.after)))
        own = text.before[len(text.before) - left :] + mention + text.after[: room - left]

        parts = dict(enumerate([own, kept] if text_first or other is None else [kept, own]))
        ids, segments, first = Ids(), Ids(), 0
        for sequence, token, segment in template:
            part = [token] if sequence is None else parts.pop(sequence, [])
            if part is own:
                first = len(ids) + left + len(self.marker)
            ids += part
            segments += [segment] * len(part)
        return Input(ids, segments, (0, first, first + max(len(text.mention) - 1, 0)))
