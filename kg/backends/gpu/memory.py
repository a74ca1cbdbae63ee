"""Whether a training run fits in the GPU's memory."""

import torch

from kg.backends.gpu.backend import GpuBackend
from kg.backends.gpu.buffers import new_buffers
from kg.config import TransEConfig
from kg.graph import Graph
from kgel_common.arrays import FLOAT_BYTES, MAX_LANES, round_up
from kgel_common.devices import UnfitGpuError

TABLE_COPIES = 2
"""The best vectors are ranked at the end, while the last ones are still on the device."""
BYTES_PER_TRIPLE = 24
"""Three 64-bit integers."""
BYTES_PER_RANKED_DISTANCE = 13
"""The distance, whether it is beaten, and that flag as the 64-bit integer that torch adds up."""
SPARE_BYTES = 1 << 29
"""Left for the kernels' code, the CUDA graphs, and the gaps between torch's allocations."""
BYTES_PER_GB = 1e9


def bytes_needed(graph: Graph, config: TransEConfig) -> int:
    """Return the most memory that training and ranking take on the GPU."""
    rows = graph.entities + graph.relations
    width = round_up(config.dim, MAX_LANES)
    buffers = new_buffers(config, len(graph.train), rows, width, torch.device("meta"))
    parts = [
        TABLE_COPIES * rows * width * FLOAT_BYTES,
        rows * FLOAT_BYTES,  # Adagrad's accumulators.
        len(graph.train) * BYTES_PER_TRIPLE,
        sum(buffer.nbytes for buffer in buffers),
        GpuBackend.distances_per_block * BYTES_PER_RANKED_DISTANCE,
        SPARE_BYTES,
    ]
    return sum(parts)


def require_room(graph: Graph, config: TransEConfig) -> None:
    """Raise an `UnfitGpuError` unless the GPU has the memory free."""
    torch.cuda.empty_cache()  # What torch keeps from earlier work would count as taken.
    free, _ = torch.cuda.mem_get_info()
    needed = bytes_needed(graph, config)
    if needed > free:
        raise UnfitGpuError(
            f"TransE needs {needed / BYTES_PER_GB:.1f} GB on the GPU, "
            f"which has {free / BYTES_PER_GB:.1f} GB free"
        )
