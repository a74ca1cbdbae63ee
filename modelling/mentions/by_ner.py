"""Find mentions in text with a Hugging Face model for named entities."""

from collections.abc import Sequence

from kgel_common.devices import pick_device
from kgel_common.errors import ModelError
from modelling.encoders.huggingface import load_encoder, transformers
from modelling.encoders.int8 import use_int8
from modelling.mentions.by_alias import Span, longest

WINDOW = 256
OVERLAP = 32
"""Tokens. A long text is read in windows."""


class Ner:
    def __init__(self, name: str, device: str) -> None:
        tokenizer, model = load_encoder(name, "AutoModelForTokenClassification")
        if "O" not in model.config.label2id:
            raise ModelError(f"{name!r} is not a model for named entities: it has no label O")
        tokenizer.model_max_length = min(tokenizer.model_max_length, WINDOW)
        options = {
            "aggregation_strategy": "first",
            "stride": OVERLAP,
            "device": pick_device(device),
        }
        self.pipeline = transformers().pipeline(
            "token-classification", model, tokenizer=tokenizer, **options
        )
        use_int8(model.base_model, True)

    def __call__(self, texts: Sequence[str]) -> list[list[Span]]:
        found = (self.pipeline(text) if text.strip() else () for text in texts)
        return [longest([(int(e["start"]), int(e["end"])) for e in some]) for some in found]
