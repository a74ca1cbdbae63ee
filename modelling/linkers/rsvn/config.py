"""RSVN's settings. The defaults are the paper's, where it gives them."""

from dataclasses import dataclass
from typing import Literal

from kgel_common.errors import require, require_positive
from modelling.components import PretrainedModel
from modelling.linkers.config import LinkerConfig

TINY = "tiny"
"""The name of the toy encoder, which needs no download."""
MIN_LENGTH = 32
"""Tokens. A shorter input has no room for a context and a description beside the mention."""
MAX_FLOW_LEVELS = 4
"""Each level halves the dimensions, and the toy encoder has only 32."""


@dataclass(frozen=True)
class RsvnConfig(LinkerConfig):
    """Settings of RSVN."""

    implementation = "modelling.linkers.rsvn.model:Rsvn"
    trains_on_gpu = True
    predicts_on_gpu = True
    is_for_short_texts = True

    kind: Literal["rsvn"] = "rsvn"
    encoder: PretrainedModel = "hfl/chinese-roberta-wwm-ext"
    """A Hugging Face model, or a folder with one. `tiny` is a toy that is built on the spot."""
    layers: int | None = None
    """Keep only this many of the encoder's layers, from the bottom."""
    frozen_layers: int | None = None
    """Do not train the encoder's embeddings, nor this many layers above them."""
    max_length: int = 384
    """The most tokens in an input. The mention is never cut off."""
    context: int | None = None
    """The most tokens on each side of the mention."""
    description: int | None = None
    """The most tokens of a candidate's name and description."""
    sentence_vector: Literal["cls", "all", "last", "first-last"] = "cls"
    """An input's vector: CLS, or the tokens' mean in all layers, the last, or first and last."""
    mention_vectors: bool = False
    """Add the mention's first and last tokens to the sentence vector. The paper does not."""
    name_prior: bool = False
    """Bias a score by how often its entity was right for the mention's name. The paper does not."""
    head: Literal["linear", "bilstm", "attention"] = "linear"
    """What reads the encoder's output. The BiLSTM and attention are the paper's comparisons."""
    keywords: int = 0
    """Put this many TextRank keywords before the description. The paper's comparison has 3."""
    flow: bool = True
    """Pass the sentence vector through the flow."""
    flow_depth: int = 3
    """The number of steps in each level of the flow."""
    flow_levels: int = 2
    """The number of levels of the flow. Each works on half the dimensions of the one before."""
    label_embedding: bool = True
    """Put the names of the types before the text that is to be typed."""
    threshold: float | Literal["tuned"] = 0.5
    """The score that a link must reach. `tuned` chooses it on the validation data."""
    negatives: int = 3
    """How many wrong candidates a mention is trained against, drawn anew in each epoch."""
    learning_rate: float = 1e-5
    """Adam's peak learning rate for the encoder."""
    head_learning_rate: float = 1e-3
    """Adam's peak learning rate for the flow and the layers over the encoder."""
    dropout: float = 0.1
    """The dropout rate in the encoder."""
    batch_size: int = 16
    """The number of inputs in a training step."""
    epochs: int = 3
    """The most passes over the training corpora."""
    patience: int = 2
    """Stop after this many epochs without a gain."""
    held_out: float = 0.05
    """The share of training documents to validate on, if no corpus has that role."""
    int8: bool = True
    """On the CPU, use 8-bit numbers for linking, and for the frozen layers in training."""

    def __post_init__(self) -> None:
        require_positive(self, "layers", "context", "description", "flow_depth", "flow_levels")
        require_positive(self, "negatives", "learning_rate", "head_learning_rate", "batch_size")
        require_positive(self, "epochs", "patience")
        require(self.max_length >= MIN_LENGTH, f"max_length must be {MIN_LENGTH} or more")
        require(
            self.flow_levels <= MAX_FLOW_LEVELS, f"flow_levels must be at most {MAX_FLOW_LEVELS}"
        )
        require(min(self.frozen_layers or 0, self.keywords) >= 0, "a count must be 0 or more")
        require(0 <= self.dropout < 1, "dropout must be 0 or more, and below 1")
        require(0 <= self.held_out < 1, "held_out must be 0 or more, and below 1")
        is_usable = self.threshold == "tuned" or 0 < self.threshold < 1
        require(is_usable, 'threshold must be between 0 and 1, or "tuned"')
