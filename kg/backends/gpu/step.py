"""TransE's step as five kernels, and an epoch of such steps that never waits for the host."""

import math

import torch

from kg.backends.gpu import distance, gradients
from kg.backends.gpu.buffers import ROLES, new_buffers
from kg.backends.gpu.launch import Launch, whole_rows
from kg.backends.gpu.loss import loss_kernel
from kg.backends.gpu.sampling import sample_kernel
from kg.backends.gpu.update import update_kernel
from kg.backends.interface import TrainingState
from kg.backends.plain import SEED_LIMIT

STEPS_PER_GRAPH = 16
"""A CUDA graph replays so many steps at one call, after which the host's time no longer shows."""


class FusedSteps:
    """Trains one `TrainingState` in place. A step draws its own batch from the seed."""

    def __init__(self, state: TrainingState) -> None:
        self.state = state
        triples = len(state.triples)
        rows, width = state.table.shape
        self.buffers = new_buffers(state.config, triples, rows, width, state.table.device)
        self.steps_per_epoch, _, _ = state.config.sample_shape(triples)
        self.launches = self._plan()
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}

    def start_epoch(self, seed: int, learning_rate: float) -> None:
        """Go back to the first step, in the order that `seed` draws."""
        self.buffers.seed.fill_(seed % SEED_LIMIT)
        self.buffers.learning_rate.fill_(learning_rate)
        self.buffers.step.zero_()
        self.buffers.losses.zero_()

    def step(self) -> None:
        """Queue the next step. One that comes after the epoch's last changes nothing."""
        for launch in self.launches:
            launch.run()

    def compile(self) -> None:
        """Compile the kernels, by a step past the end of an epoch."""
        self.buffers.step.fill_(self.steps_per_epoch)
        self.step()

    def record_graphs(self) -> None:
        """Record the compiled steps as CUDA graphs, which epochs then replay."""
        for steps in (STEPS_PER_GRAPH, 1):
            self._graphs[steps] = torch.cuda.CUDAGraph()
            # Other threads of the process may go on using CUDA meanwhile.
            with torch.cuda.graph(self._graphs[steps], capture_error_mode="thread_local"):
                for _ in range(steps):
                    self.step()

    def train_epoch(self, seed: int, learning_rate: float) -> float:
        """Pass once over the triples, and return the summed loss, which is the only wait."""
        self.start_epoch(seed, learning_rate)
        steps_left = self.steps_per_epoch
        for steps, graph in self._graphs.items():
            replays, steps_left = divmod(steps_left, steps)
            for _ in range(replays):
                graph.replay()
        for _ in range(steps_left):
            self.step()
        return self.buffers.losses.sum().item()

    def _plan(self) -> list[Launch]:
        """Return the launches of a step, in order."""
        buffers = self.buffers
        chunks, width, negatives = buffers.negatives_transposed.shape
        places = chunks * negatives
        slots = ROLES.value * places
        values = self._kernel_values()

        vector_tile = whole_rows(width)
        loss_tile = whole_rows(negatives)
        gradient_tile = gradients.GRADIENT_TILE.within(negatives, width)
        gradient_grid = (chunks * gradient_tile.needed_for(negatives, width), gradients.SIDES)
        return [
            Launch(sample_kernel, (vector_tile.needed_for(places, width),), vector_tile, values),
            distance.distance_launch(
                buffers.queries.view(chunks, negatives, width),
                buffers.negatives_transposed,
                buffers.distances.view(chunks, negatives, negatives),
                self.state.config.norm,
                distance.STEP_TILE,
            ),
            Launch(loss_kernel, (loss_tile.needed_for(places, negatives),), loss_tile, values),
            Launch(gradients.gradient_kernel, gradient_grid, gradient_tile, values),
            Launch(update_kernel, (vector_tile.needed_for(slots, width),), vector_tile, values),
        ]

    def _kernel_values(self) -> dict[str, object]:
        """Return the kernels' arguments. Those in capitals are compiled into them."""
        state = self.state
        config = state.config
        return self.buffers._asdict() | {
            "table": state.table,
            "accumulators": state.accumulators,
            "triples": state.triples,
            "triple_count": len(state.triples),
            "side": math.isqrt(len(state.triples) - 1) + 1,
            "entities": state.entities,
            "places": len(self.buffers.queries),
            "gamma": float(config.gamma),
            "temperature": float(config.temperature),
            "BATCH_SIZE": config.batch_size,
            "NEGATIVES": config.negatives,
            "DIM": config.dim,
            "WIDTH": state.table.shape[1],
            "NORM": config.norm,
            "IS_ADVERSARIAL": config.loss == "adversarial",
            "IS_ADAGRAD": config.optimizer == "adagrad",
            "IS_UNIT_LENGTH": config.unit_length,
        }
