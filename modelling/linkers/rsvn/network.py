"""Encoder, sentence vector, flow and linear layer: the shape of both of RSVN's models."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from modelling.encoders.int8 import use_int8
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.linkers.rsvn.encoder import BERT_LIKE, Encoder, layer_at, lower_parts
from modelling.linkers.rsvn.flow import Flow
from modelling.linkers.rsvn.inputs import Batch, Input, by_length

BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}
"""In prediction. The CPU's batches are small enough to stay in its cache."""


class Network(nn.Module):
    def __init__(self, encoder: Encoder, config: RsvnConfig, outputs: int) -> None:
        super().__init__()
        self.config, self.encoder, size = config, encoder, encoder.config.hidden_size
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        for module in encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.dropout
        frozen = config.frozen_layers
        self._frozen = [] if frozen is None else lower_parts(encoder, frozen)
        for part in self._frozen:
            part.requires_grad_(False)

        self.last_layer = None
        """Taken out of the encoder where only a few of its outputs are read."""
        if (config.head, config.sentence_vector) == ("linear", "cls"):
            layers = encoder.encoder.layer if encoder.config.model_type in BERT_LIKE else []
            self.last_layer = layers.pop(-1) if len(layers) > 1 else None
        if config.head == "bilstm":
            self.lstm = nn.LSTM(size, size // 2, batch_first=True, bidirectional=True)
        if config.head == "attention":
            self.attention = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1))
        size *= 3 if config.mention_vectors else 1
        self.flow = Flow(size, config.flow_depth, config.flow_levels) if config.flow else None
        self.output = nn.Linear(size, outputs)
        nn.init.zeros_(self.output.weight)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def train(self, mode: bool = True) -> "Network":
        super().train(mode)
        for part in (self.encoder, *([self.last_layer] if self.last_layer else [])):
            use_int8(part, self.config.int8 and not mode)
        for part in self._frozen if mode else ():
            use_int8(part.eval(), self.config.int8)
        return self

    def sentence_vectors(self, batch: Batch) -> Tensor:
        is_mixed = batch.ids.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(batch.ids.device.type, torch.bfloat16, enabled=is_mixed):
            return self._encode(batch).float()

    def normalised(self, vectors: Tensor) -> Tensor:
        return self.flow(vectors) if self.flow else vectors

    @torch.no_grad()
    def vectors_of(self, inputs: Sequence[Input]) -> Tensor:
        """The sentence vectors of any number of inputs."""
        vectors = torch.empty(len(inputs), self.output.in_features, device=self.device)
        for some in by_length(inputs, BATCH_TOKENS[self.device.type]):
            vectors[some] = self.sentence_vectors(
                Batch.of([inputs[at] for at in some], self.device)
            )
        return vectors

    def logits(self, normalised: Tensor, inputs: Sequence[Input]) -> Tensor:
        head_starts = torch.tensor([one.head_start for one in inputs], device=self.device)
        return self.output(normalised) + head_starts[:, None]

    @torch.no_grad()
    def predict(self, inputs: Sequence[Input]) -> Tensor:
        """Logits."""
        chunks = (inputs[at : at + 4096] for at in range(0, max(len(inputs), 1), 4096))
        logits = [self.logits(self.normalised(self.vectors_of(some)), some) for some in chunks]
        return torch.cat(logits).cpu()

    def _encode(self, batch: Batch) -> Tensor:
        config, has_segments = self.config, getattr(self.encoder.config, "type_vocab_size", 0) > 1
        result = self.encoder(
            input_ids=batch.ids,
            attention_mask=batch.mask,
            output_hidden_states=config.sentence_vector in ("all", "first-last"),
            **({"token_type_ids": batch.segments} if has_segments else {}),
        )
        hidden, places = (
            result.last_hidden_state,
            batch.places[:, : 3 if config.mention_vectors else 1],
        )
        if self.last_layer:
            return layer_at(self.last_layer, hidden, batch.mask, places).flatten(1)
        chosen = hidden.take_along_dim(places[:, :, None], 1)
        sentence = self._pool(hidden, result.hidden_states, batch.mask)
        return torch.cat([sentence, chosen[:, 1:].flatten(1)], 1)

    def _pool(self, hidden: Tensor, states: Sequence[Tensor], mask: Tensor) -> Tensor:
        """`states` are the embeddings, and then each layer's output."""
        weights = mask / mask.sum(1, keepdim=True)
        match self.config.head, self.config.sentence_vector:
            case "bilstm", _:
                packed = nn.utils.rnn.pack_padded_sequence(hidden, mask.sum(1).cpu(), True, False)
                return self.lstm(packed)[1][0].transpose(0, 1).flatten(1)
            case "attention", _:
                weights = self.attention(hidden)[:, :, 0].masked_fill(~mask, -torch.inf).softmax(1)
            case _, "cls":
                return hidden[:, 0]
            case _, "all":
                hidden = torch.stack(list(states[1:])).mean(0)
            case _, "first-last":
                hidden = (states[1] + hidden) / 2
        return (hidden * weights[:, :, None]).sum(1)
