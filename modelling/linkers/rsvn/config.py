"""RSVN's settings. The defaults are the paper's, where it gives them."""

from dataclasses import dataclass
from typing import Literal

from kgel_common.errors import require, require_positive
from modelling.components import PretrainedModel
from modelling.linkers.config import LinkerConfig

TINY = "tiny"


@dataclass(frozen=True)
class RsvnConfig(LinkerConfig):
    implementation = "modelling.linkers.rsvn.model:Rsvn"
    predicts_on_gpu = True
    is_for_short_texts = True

    kind: Literal["rsvn"] = "rsvn"
    encoder: PretrainedModel = "hfl/chinese-roberta-wwm-ext"
    """A Hugging Face model, or a folder with one. `tiny` is a toy that is built on the spot."""
    layers: int | None = None
    """Keep only this many of its layers, from the bottom."""
    frozen_layers: int | None = None
    """Do not train the embeddings, nor this many layers above them."""
    max_length: int = 384
    """Tokens in an input. The mention is never cut off."""
    context: int | None = None
    """The most tokens on each side of the mention."""
    description: int | None = None
    """The most tokens of a candidate's name and description."""
    sentence_vector: Literal["cls", "all", "last", "first-last"] = "cls"
    """CLS, or the mean of the tokens over all layers, the last, or the first and the last."""
    mention_vectors: bool = False
    """Put the vectors of the mention's first and last tokens beside it. The paper does not."""
    name_prior: bool = False
    """Start each score from how often that entity was right for that name. The paper does not."""
    head: Literal["linear", "bilstm", "attention"] = "linear"
    """The paper's comparisons put a BiLSTM or an attention layer over the encoder."""
    keywords: int = 0
    """Put this many TextRank keywords before the description. The paper's comparison has 3."""
    flow: bool = True
    """Pass the sentence vector through the flow."""
    flow_depth: int = 3
    """Steps in each of its levels."""
    flow_levels: int = 2
    """After each, half of the dimensions are left as they are."""
    label_embedding: bool = True
    """Put the names of the types before the text that is to be typed."""
    threshold: float | Literal["tuned"] = 0.5
    """The score that a link must reach. `tuned` chooses it on the validation data."""
    negatives: int = 3
    """Wrong candidates for each mention, drawn anew in each epoch."""
    learning_rate: float = 1e-5
    """Adam's, for the encoder, at its peak."""
    head_learning_rate: float = 1e-3
    """For the flow and the layers over it."""
    dropout: float = 0.1
    """In the encoder."""
    batch_size: int = 16
    """Inputs in a step."""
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
        require(self.max_length >= 32, "max_length must be 32 or more")
        require(self.flow_levels <= 4, "flow_levels must be at most 4")
        require(min(self.frozen_layers or 0, self.keywords) >= 0, "a count must be 0 or more")
        require(0 <= self.dropout < 1, "dropout must be 0 or more, and below 1")
        require(0 <= self.held_out < 1, "held_out must be 0 or more, and below 1")
        is_share = self.threshold == "tuned" or 0 < self.threshold < 1
        require(is_share, 'threshold must be between 0 and 1, or "tuned"')
