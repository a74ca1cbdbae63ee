"""A small BERT with seeded random weights, which stands in for a pretrained model."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import torch

from benchmarks.gpu.row import scaled
from benchmarks.gpu.world import SYLLABLES
from modelling.encoders.huggingface import transformers

LAYERS = 4
HEADS = 4
HEAD_WIDTH = 64
"""With `LAYERS` and `HEADS`, the shape of BERT-Mini."""
WEIGHT_SPREAD = 0.05
"""Above BERT's 0.02, with which an untrained model gives all texts nearly the same vector."""


@contextmanager
def random_bert(size: float, model_class: str = "BertModel", **settings: object) -> Iterator[str]:
    """Yield a temporary folder with a model, and a tokenizer that spells words in syllables."""
    library = transformers()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"#.;()", *SYLLABLES]
    pieces += [f"##{syllable}" for syllable in SYLLABLES]
    width = HEADS * scaled(HEAD_WIDTH, size, least=8)
    config = library.BertConfig(
        vocab_size=len(pieces),
        num_hidden_layers=scaled(LAYERS, size, least=2),
        num_attention_heads=HEADS,
        hidden_size=width,
        intermediate_size=4 * width,
        **{"initializer_range": WEIGHT_SPREAD, **settings},
    )
    torch.default_generator.manual_seed(0)
    with TemporaryDirectory() as folder:
        getattr(library, model_class)(config).save_pretrained(folder)
        vocabulary = {piece: number for number, piece in enumerate(pieces)}
        library.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
        yield folder
