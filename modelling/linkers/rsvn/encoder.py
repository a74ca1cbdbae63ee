"""Where RSVN's encoder comes from, and the parts of it that RSVN treats apart."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tokenizers import BertWordPieceTokenizer, Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from modelling.encoders.huggingface import load_encoder, transformers
from modelling.linkers.rsvn.config import TINY, RsvnConfig
from modelling.text.privacy import shareable_words
from modelling.text.tokeniser import WORD

Encoder = Any
"""A model of the transformers library."""
TINY_WORDS = 5000
BERT_LIKE = ("bert", "roberta", "xlm-roberta", "camembert", "electra")
_LAYER = re.compile(r"(?:^|\.)layers?\.(\d+)$")


def pretrained(
    config: RsvnConfig, training: Iterable[str], knowledge_base: Iterable[str]
) -> tuple[Tokenizer, Encoder]:
    """Load the encoder. Only the tiny one reads the texts, from which it takes its vocabulary."""
    if config.encoder == TINY:
        return _tiny(list(training), list(knowledge_base), config.layers or 2)
    tokenizer, encoder = load_encoder(str(config.encoder), layers=config.layers)
    return Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), encoder


def from_settings(settings: dict[str, Any]) -> Encoder:
    """With random weights."""
    library = transformers()
    return library.AutoModel.from_config(library.AutoConfig.for_model(**settings))


def settings_of(encoder: Encoder) -> dict[str, Any]:
    return {key: value for key, value in encoder.config.to_dict().items() if key[0] != "_"}


def _tiny(training: list[str], knowledge_base: list[str], layers: int) -> tuple[Tokenizer, Encoder]:
    shareable = shareable_words(training, knowledge_base, WORD.findall)
    found = (word for text in training + knowledge_base for word in WORD.findall(text.lower()))
    counts = Counter(word for word in found if word in shareable)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "#", *dict(counts.most_common(TINY_WORDS))]
    tokenizer = BertWordPieceTokenizer(
        {word: at for at, word in enumerate(words)}, strip_accents=False
    )
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    settings = {"model_type": "bert", "vocab_size": len(words), "num_hidden_layers": layers}
    return Tokenizer.from_str(tokenizer.to_str()), from_settings(settings | sizes)


def lower_parts(encoder: Encoder, layers: int) -> list[nn.Module]:
    """The embeddings, and the first `layers` layers."""
    return [
        module
        for name, module in encoder.named_modules()
        if name.startswith("embeddings") or ((at := _LAYER.search(name)) and int(at[1]) < layers)
    ]


def layer_at(layer: Any, hidden: Tensor, mask: Tensor, places: Tensor) -> Tensor:
    """What a BERT layer gives at some `places` of each input, without computing the rest."""
    attention = layer.attention.self
    chosen = hidden.take_along_dim(places[:, :, None], 1)

    def heads(x: Tensor) -> Tensor:
        return x.unflatten(2, (attention.num_attention_heads, -1)).transpose(1, 2)

    query, key, value = attention.query(chosen), attention.key(hidden), attention.value(hidden)
    mixed = functional.scaled_dot_product_attention(
        heads(query), heads(key), heads(value), mask[:, None, None]
    )
    chosen = layer.attention.output(mixed.transpose(1, 2).flatten(2), chosen)
    return layer.output(layer.intermediate(chosen), chosen)
