"""What a linker is given to train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from modelling.data.corpus import Corpus
from modelling.data.weights import Weights


class Start(NamedTuple):
    """What an earlier training of the same kind of linker has left."""

    weights: Weights
    metadata: dict[str, Any]


@dataclass(frozen=True)
class TrainingData:
    """The labelled corpora of a training, and where it reports to. No test set is among them."""

    training: Sequence[Corpus]
    validation: Sequence[Corpus]
    """For early stopping and calibration. There may be none."""
    generated: Sequence[Corpus | None] = ()
    """For each of `training` that lists its own candidates, the same with the generator's."""
    start: Start | None = None
    """For a linker that can be fine-tuned, where to go on from."""
    checkpoint: Path | None = None
    """A file that outlives a kill, for a linker that can resume."""
    checkpoint_seconds: float = 0.0
    """The least time between two checkpoints. 0 leaves it to the linker."""
    report: Callable[[int, int, str], None] = lambda done, total, detail: None
    """Shows progress."""
