"""Where RSVN's encoder comes from, and the parts of it that RSVN treats apart."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tokenizers import BertWordPieceTokenizer, Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from modelling.encoders.huggingface import from_settings, load_encoder
from modelling.linkers.rsvn.config import TINY, RsvnConfig
from modelling.text.privacy import shareable_words
from modelling.text.tokeniser import words

Encoder = Any
"""A model of the transformers library."""
BERT_LIKE = ("bert", "roberta", "xlm-roberta", "camembert", "electra")
"""The model types whose layers `layer_output_at` can compute."""
TINY_SETTINGS = {
    "model_type": "bert",
    "num_hidden_layers": 2,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
}
"""The toy encoder, which is small enough to train in seconds."""
MAX_TINY_WORDS = 5000
"""The toy encoder knows only so many of the commonest words, which keeps its embeddings small."""
_LAYER_NAME = re.compile(r"(?:^|\.)layers?\.(\d+)$")


def pretrained(
    config: RsvnConfig, training_texts: Iterable[str], entity_texts: Iterable[str]
) -> tuple[Tokenizer, Encoder]:
    """Load the tokenizer and the encoder. Only the toy reads the texts, for its vocabulary."""
    if config.encoder == TINY:
        return _tiny(list(training_texts), list(entity_texts), config.layers)
    tokenizer, encoder = load_encoder(str(config.encoder), layers=config.layers)
    return Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), encoder


def lower_parts(encoder: Encoder, layers: int) -> list[nn.Module]:
    """Return an encoder's embeddings and its first `layers` layers."""
    parts = []
    for name, module in encoder.named_modules():
        layer = _LAYER_NAME.search(name)
        if name.startswith("embeddings") or (layer and int(layer[1]) < layers):
            parts.append(module)
    return parts


def layer_output_at(layer: Any, hidden: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
    """Return a BERT layer's output at some positions alone, [inputs, positions, dim].

    `hidden` is [inputs, tokens, dim], `mask` is [inputs, tokens], and `positions` is [inputs,
    positions].
    """
    attention = layer.attention.self

    def by_head(states: Tensor) -> Tensor:
        return states.unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)

    chosen = hidden.take_along_dim(positions[:, :, None], 1)
    query = by_head(attention.query(chosen))
    key = by_head(attention.key(hidden))
    value = by_head(attention.value(hidden))
    mixed = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
    attended = layer.attention.output(mixed.transpose(1, 2).flatten(2), chosen)
    return layer.output(layer.intermediate(attended), attended)


def _tiny(
    training_texts: list[str], entity_texts: list[str], layers: int | None
) -> tuple[Tokenizer, Encoder]:
    """Make the toy encoder. Its vocabulary has no word that would give a training text away."""
    shareable = shareable_words(training_texts, entity_texts, words)
    counts: Counter[str] = Counter()
    for text in training_texts + entity_texts:
        counts.update(word for word in words(text.lower()) if word in shareable)
    commonest = [word for word, _ in counts.most_common(MAX_TINY_WORDS)]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "#", *commonest]
    id_of = {word: index for index, word in enumerate(vocabulary)}
    tokenizer = BertWordPieceTokenizer(id_of, strip_accents=False)

    settings = TINY_SETTINGS | {"vocab_size": len(vocabulary)}
    if layers:
        settings["num_hidden_layers"] = layers
    return Tokenizer.from_str(tokenizer.to_str()), from_settings(settings)
