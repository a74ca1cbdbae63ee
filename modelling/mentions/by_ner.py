"""Find mentions with a Hugging Face model for named entities."""

from collections.abc import Sequence

from kgel_common.devices import pick_device
from kgel_common.errors import ModelError
from modelling.encoders.huggingface import load_encoder, transformers
from modelling.encoders.int8 import use_int8
from modelling.knowledge.store import KnowledgeStore
from modelling.mentions.config import NerConfig
from modelling.mentions.interface import MentionDetector, Span, without_overlaps

WINDOW = 256
"""Tokens that the model reads at once. Attention's cost grows with the square of this."""
OVERLAP = 32
"""Tokens that two windows share, so that a name on the edge of one is whole in the next."""


class NerDetector(MentionDetector):
    """Finds named entities, whether or not the knowledge base has them."""

    def __init__(self, config: NerConfig, knowledge: KnowledgeStore, device: str = "auto") -> None:
        super().__init__(config, knowledge, device)
        self.device = pick_device(device)
        name = str(config.model)
        tokenizer, model = load_encoder(name, "AutoModelForTokenClassification")
        if "O" not in model.config.label2id:
            raise ModelError(f"{name!r} is not a model for named entities: it has no label O")
        tokenizer.model_max_length = min(tokenizer.model_max_length, WINDOW)
        self._pipeline = transformers().pipeline(
            "token-classification",
            model,
            tokenizer=tokenizer,
            aggregation_strategy="first",
            stride=OVERLAP,
            device=self.device,
        )
        use_int8(model.base_model, True)

    def detect(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the spans that the model tags as entities of any type."""
        return [self._detect_in(text) for text in texts]

    def _detect_in(self, text: str) -> list[Span]:
        entities = self._pipeline(text) if text.strip() else []
        return without_overlaps((int(entity["start"]), int(entity["end"])) for entity in entities)
