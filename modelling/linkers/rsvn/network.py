"""Encoder, sentence vector, flow and linear layer: the network of each of RSVN's two tasks."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from modelling.encoders.int8 import use_int8
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.linkers.rsvn.encoder import BERT_LIKE, Encoder, layer_output_at, lower_parts
from modelling.linkers.rsvn.flow import Flow
from modelling.linkers.rsvn.inputs import Batch, Input, by_length

BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}
"""The tokens in a batch of prediction. The CPU's batches are small enough to stay in its cache."""
INPUTS_AT_ONCE = 4096
"""Prediction holds the sentence vectors of only so many inputs, which bounds its memory."""


class Network(nn.Module):
    """Gives `outputs` logits for an input. It takes `encoder` over, and changes it.

    In shapes, `dim` is the encoder's width. `size` is that, or three times it with the vectors of
    the mention's first and last tokens.
    """

    def __init__(self, encoder: Encoder, config: RsvnConfig, outputs: int) -> None:
        super().__init__()
        self.config = config
        self.encoder = encoder
        if hasattr(encoder, "pooler"):
            encoder.pooler = None
        for module in encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.dropout
        frozen_layers = config.frozen_layers
        self._frozen = [] if frozen_layers is None else lower_parts(encoder, frozen_layers)
        for part in self._frozen:
            part.requires_grad_(False)
        self.last_layer = _detach_last_layer(encoder, config)

        dim = encoder.config.hidden_size
        if config.head == "bilstm":
            self.lstm = nn.LSTM(dim, dim // 2, batch_first=True, bidirectional=True)
        if config.head == "attention":
            self.attention = nn.Sequential(nn.Linear(dim, dim), nn.Tanh(), nn.Linear(dim, 1))
        self._position_count = 3 if config.mention_vectors else 1
        size = dim * self._position_count
        self.flow = Flow(size, config.flow_depth, config.flow_levels) if config.flow else None
        self.output = nn.Linear(size, outputs)
        nn.init.zeros_(self.output.weight)

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.output.weight.device

    def train(self, mode: bool = True) -> Self:
        """Set the mode. Layers that do not learn in it have no dropout, and may use 8 bits."""
        super().train(mode)
        use_int8(self.encoder, self.config.int8 and not mode)
        if self.last_layer:
            use_int8(self.last_layer, self.config.int8 and not mode)
        if mode:
            for part in self._frozen:
                use_int8(part.eval(), self.config.int8)
        return self

    def sentence_vectors(self, batch: Batch) -> Tensor:
        """Encode a batch (equations 1 to 3), [inputs, size]. A GPU uses bfloat16 if it can."""
        is_mixed = batch.ids.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(batch.ids.device.type, torch.bfloat16, enabled=is_mixed):
            return self._encode(batch).float()

    @torch.no_grad()
    def vectors_of(self, inputs: Sequence[Input]) -> Tensor:
        """Return the sentence vectors of any number of inputs, [inputs, size]."""
        vectors = torch.empty(len(inputs), self.output.in_features, device=self.device)
        for indices in by_length(inputs, BATCH_TOKENS[self.device.type]):
            batch = Batch.of([inputs[index] for index in indices], self.device)
            vectors[indices] = self.sentence_vectors(batch)
        return vectors

    def normalised(self, vectors: Tensor) -> Tensor:
        """Pass sentence vectors through the flow, if there is one, [inputs, size]."""
        return self.flow(vectors) if self.flow else vectors

    def logits(self, normalised: Tensor, inputs: Sequence[Input]) -> Tensor:
        """Return the logits, [inputs, outputs], from the inputs' vectors after the flow."""
        biases = torch.tensor([item.logit_bias for item in inputs], device=self.device)
        return self.output(normalised) + biases[:, None]

    @torch.no_grad()
    def predict(self, inputs: Sequence[Input]) -> Tensor:
        """Return the logits of any number of inputs, on the CPU, [inputs, outputs]."""
        logits = torch.empty(len(inputs), self.output.out_features)
        for start in range(0, len(inputs), INPUTS_AT_ONCE):
            part = slice(start, start + INPUTS_AT_ONCE)
            normalised = self.normalised(self.vectors_of(inputs[part]))
            logits[part] = self.logits(normalised, inputs[part]).cpu()
        return logits

    def _encode(self, batch: Batch) -> Tensor:
        arguments = {"input_ids": batch.ids, "attention_mask": batch.mask}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            arguments["token_type_ids"] = batch.segments
        needs_all_layers = self.config.sentence_vector in ("all", "first-last")
        encoded = self.encoder(**arguments, output_hidden_states=needs_all_layers)

        hidden = encoded.last_hidden_state
        positions = batch.positions[:, : self._position_count]
        if self.last_layer:
            return layer_output_at(self.last_layer, hidden, batch.mask, positions).flatten(1)
        mention = hidden.take_along_dim(positions[:, 1:, None], 1)
        sentence = self._pool(hidden, encoded.hidden_states, batch.mask)
        return torch.cat([sentence, mention.flatten(1)], 1)

    def _pool(self, hidden: Tensor, states: Sequence[Tensor], mask: Tensor) -> Tensor:
        """Reduce the last layer's output, [inputs, tokens, dim], to [inputs, dim].

        `states` are the embeddings, and then each layer's output. `mask` is [inputs, tokens].
        """
        weights = mask / mask.sum(1, keepdim=True)
        match self.config.head, self.config.sentence_vector:
            case "bilstm", _:
                packed = nn.utils.rnn.pack_padded_sequence(
                    hidden, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False
                )
                _, (final_states, _) = self.lstm(packed)
                return final_states.transpose(0, 1).flatten(1)
            case "attention", _:
                weights = self.attention(hidden)[:, :, 0].masked_fill(~mask, -torch.inf).softmax(1)
            case _, "cls":
                return hidden[:, 0]
            case _, "all":
                hidden = torch.stack(list(states[1:])).mean(0)
            case _, "first-last":
                hidden = (states[1] + hidden) / 2
        return (hidden * weights[:, :, None]).sum(1)


def _detach_last_layer(encoder: Encoder, config: RsvnConfig) -> Any:
    """Take the last layer out of the encoder if only a few of its outputs are read; else None."""
    reads_few = config.head == "linear" and config.sentence_vector == "cls"
    if reads_few and encoder.config.model_type in BERT_LIKE and len(encoder.encoder.layer) > 1:
        return encoder.encoder.layer.pop(-1)
    return None
