"""The pretrained half of a name's vector. Only a model that has this half imports torch."""

import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import torch

from kgel_common.arrays import Floats
from modelling.encoders.huggingface import from_settings
from modelling.encoders.int8 import use_int8

PIECES_AT_ONCE = 1024
"""A batch's largest tensor then stays in the processor's cache."""


class NameTransformer:
    """A frozen transformer, which on a CPU runs in 8 bits."""

    def __init__(self, settings: str, parts: pa.Table, device: str) -> None:
        """Make it from its settings as JSON, and its weights in the table `name_encoder`."""
        self._model = from_settings(json.loads(settings)).float().eval()
        vector_of = dict(zip(parts["part"].to_pylist(), parts["vector"], strict=True))
        weights = {
            name: torch.tensor(vector_of[name].values.to_numpy()).view_as(tensor)
            for name, tensor in self._model.state_dict().items()
        }
        self._model.load_state_dict(weights)
        use_int8(self._model.to(device), True)

    @torch.no_grad()
    def means(self, pieces: Sequence[list[int]]) -> Floats:
        """Return the mean output for each list of word pieces, [lists, dim].

        A batch has lists of one length, so no time goes on padding.
        """
        by_length = defaultdict(list)
        for number, ids in enumerate(pieces):
            if ids:
                by_length[len(ids)].append(number)
        means = np.zeros((len(pieces), self._model.config.hidden_size), np.float32)
        for length, numbers in by_length.items():
            size = PIECES_AT_ONCE // length
            for start in range(0, len(numbers), size):
                batch = numbers[start : start + size]
                inputs = torch.tensor([pieces[one] for one in batch], device=self._model.device)
                means[batch] = self._model(inputs).last_hidden_state.mean(1).cpu().numpy()
        return means
