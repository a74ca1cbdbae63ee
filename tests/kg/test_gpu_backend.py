"""TransE on the pretend GPU: what an epoch asks of it, and when it is not used."""

from dataclasses import replace

import numpy as np
import pytest
import torch

pytest.importorskip("triton")

from kg.backends import open_backend, open_training_backend
from kg.backends.gpu import distance
from kg.backends.gpu.memory import bytes_needed
from kg.backends.gpu.step import FusedSteps
from kg.backends.interface import TrainingState
from kg.config import TransEConfig
from kg.graph import Graph
from kg.training import train
from kgel_common import devices
from kgel_common.errors import ModelError
from tests.graphs import grid

CONFIG = TransEConfig(dim=8, negatives=8, batch_size=16, epochs=3, check_every=1)
GRAPH = grid(side=4)


def test_a_step_is_five_launches_and_an_epoch_waits_only_for_its_loss(gpu):
    backend = open_training_backend("auto", GRAPH, CONFIG)
    table = np.random.default_rng(0).random((GRAPH.entities + GRAPH.relations, 8), np.float32)

    def launches_of_an_epoch(steps):
        arrays = table, np.zeros(len(table), np.float32), GRAPH.train[: steps * CONFIG.batch_size]
        state = TrainingState(CONFIG, GRAPH.entities, *map(backend.put, arrays))
        backend.prepare(state)
        gpu.reset()
        backend.train_epoch(state, seed=1, learning_rate=0.1)
        assert gpu.waits.total() == 1
        assert gpu.copies.total() <= 1  # The loss.
        return gpu.launches.total()

    assert launches_of_an_epoch(3) - launches_of_an_epoch(1) == 2 * 5


def test_a_killed_run_resumes_to_the_same_vectors(gpu, tmp_path):
    graph = replace(GRAPH, train=GRAPH.train[::2], valid=GRAPH.train[1:6:2])
    backend = open_training_backend("cuda", graph, CONFIG)
    whole = train(graph, CONFIG, backend)

    def kill(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(graph, CONFIG, backend, tmp_path / "state.npz", 0, kill)
    epochs = []
    resumed = train(graph, CONFIG, backend, tmp_path / "state.npz", 0, epochs.append)
    assert [epoch.epoch for epoch in epochs] == [2, 3]
    np.testing.assert_array_equal(resumed.vectors.entities, whole.vectors.entities)


def skip_launch(index):
    def step(self):
        for launch in self.launches[:index] + self.launches[index + 1 :]:
            launch.run()

    return lambda gpu, monkeypatch: monkeypatch.setattr(FusedSteps, "step", step)


def lack_kernels(gpu, monkeypatch):
    def refuse(*_):
        raise RuntimeError("CUDA error: no kernel image is available\nfor execution on the device")

    monkeypatch.setattr(torch.Tensor, "__matmul__", refuse)


def fail_to_compile(gpu, monkeypatch):
    monkeypatch.setattr(distance, "distance_kernel", None)


def lack_memory(gpu, monkeypatch):
    gpu.free_memory = bytes_needed(GRAPH, CONFIG) - 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        *[(skip_launch(index), "training step differs") for index in range(5)],
        (lack_kernels, "no kernel image is available for execution"),
        (fail_to_compile, r"a trial on the GPU failed \(TypeError"),
        (lack_memory, r"TransE needs 1\.4 GB on the GPU, which has 1\.4 GB free"),
    ],
)
def test_an_unfit_gpu_is_passed_over_or_refused_with_the_cause(
    gpu, monkeypatch, caplog, fault, cause
):
    fault(gpu, monkeypatch)
    with pytest.raises(ModelError, match=f"device is cuda, but .*{cause}") as refusal:
        open_training_backend("cuda", GRAPH, CONFIG)
    assert open_training_backend("auto", GRAPH, CONFIG).name.startswith("cpu")
    assert caplog.messages[-1].removeprefix("Using the CPU, since ") in str(refusal.value)


def test_wrong_distances_keep_pair_scores_off_the_gpu(gpu, monkeypatch, caplog):
    assert open_backend("auto").name.startswith("cuda")
    launch = distance.distance_launch
    monkeypatch.setattr(distance, "distance_launch", lambda *given: launch(*given[:3], 1, given[4]))
    assert open_backend("auto").name.startswith("cpu")
    assert "distance kernel differs" in caplog.text


def test_a_result_that_is_no_number_fails_a_trial():
    error = devices.relative_error(torch.tensor([1, torch.nan]), torch.ones(2))
    with pytest.raises(devices.UnfitGpuError):
        devices.require_agreement("sum", error)


def test_the_memory_needed_grows_with_the_table_and_the_triples():
    many_triples = np.broadcast_to(np.zeros(3, np.int64), (10**7, 3))
    small = bytes_needed(GRAPH, TransEConfig())
    assert bytes_needed(Graph(10**7, 9, GRAPH.train), TransEConfig()) > small + 10**7 * 300 * 4
    assert bytes_needed(Graph(16, 6, many_triples), TransEConfig()) > small + 10**7 * 23
