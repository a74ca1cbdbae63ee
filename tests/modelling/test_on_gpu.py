"""The linkers' variants on the pretend GPU. `tests/test_gpu_command.py` runs their defaults."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.gpu.bert import random_bert
from benchmarks.gpu.row import relative_difference
from benchmarks.gpu.world import World
from modelling.components import config_class
from modelling.encoders.huggingface import load_encoder
from modelling.linkers.crf.config import CrfConfig
from modelling.linkers.registry import LINKERS
from modelling.linkers.rsvn.config import RsvnConfig
from modelling.training.data import TrainingData
from tests.modelling.contracts import world
from tests.modelling.toy import corpus

CRF = CrfConfig(kind="ment-norm", epochs=2, rounds=2)
RSVN = RsvnConfig(encoder="tiny", epochs=2, int8=False, flow_depth=1, flow_levels=1, negatives=1)
VARIANTS = {
    "rel-norm": replace(CRF, kind="rel-norm"),
    "local alone": replace(CRF, wiki=False),
    "pairs alone": replace(CRF, local=False),
    "related by two shares": replace(CRF, related="vari-diff"),
    "related by a network": replace(CRF, related="nn"),
    "bilstm": replace(RSVN, head="bilstm"),
    "attention": replace(RSVN, head="attention", flow=False),
    "all layers": replace(RSVN, sentence_vector="all", mention_vectors=True, name_prior=True),
    "frozen": replace(RSVN, sentence_vector="first-last", frozen_layers=1, threshold="tuned"),
}
BFLOAT16_ROUNDING = 0.02


def task_for(config):
    """Return a store, and a few documents to train on, which for RSVN have types of NIL."""
    if config.kind == "rsvn":
        made_up = World(size=0)
        return made_up.store, made_up.corpus(6, 2)
    return world.store(), corpus(*world.training_texts(3))


def generator_states():
    return torch.get_rng_state().tolist(), torch.cuda.get_rng_state().tolist()


@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
@pytest.mark.parametrize("config", VARIANTS.values(), ids=VARIANTS)
def test_a_linker_that_trained_on_the_gpu_predicts_alike_on_the_cpu(gpu, config):
    store, texts = task_for(config)
    on_gpu = config.create(store, 1, "cuda")
    gpu.reset()
    result = on_gpu.fit(TrainingData([texts], [texts]))
    assert gpu.launches["_fused_adam_"]
    expected = on_gpu.predict(texts)

    gpu.reset()
    on_cpu = config.create(store, 1, "cpu")
    on_cpu.load(result.weights, result.metadata)
    found = on_cpu.predict(texts)
    assert not gpu.launches
    assert relative_difference(expected.probability, found.probability) < BFLOAT16_ROUNDING


@pytest.mark.parametrize("config", [CRF, RSVN], ids=["crf", "rsvn"])
def test_training_on_the_gpu_resumes_to_the_same_weights(gpu, config, tmp_path):
    store, texts = task_for(config)
    reports = []

    def fit(**options):
        return config.create(store, 1, "cuda").fit(TrainingData([texts], [], **options))

    def stop_at_first(done, total, detail):
        reports.append(detail)
        if len(reports) == 1:
            raise KeyboardInterrupt

    options = {"checkpoint": tmp_path / "state.npz", "checkpoint_seconds": 1e-9}
    with pytest.raises(KeyboardInterrupt):
        fit(**options, report=stop_at_first)
    resumed = fit(**options, report=stop_at_first)
    assert reports[1] != reports[0]
    torch.manual_seed(7)  # Dropout must follow the linker's seed, and not the caller's.
    np.testing.assert_equal(resumed.weights, fit().weights)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("config", [CRF, RSVN], ids=["crf", "rsvn"])
def test_training_and_loading_leave_the_callers_generators_alone(gpu, config, device):
    store, texts = task_for(config)
    torch.manual_seed(7)
    before = generator_states()
    result = config.create(store, 1, device).fit(TrainingData([texts], []))
    assert generator_states() == before
    config.create(store, 1, device).load(result.weights, result.metadata)
    assert generator_states() == before


@pytest.mark.parametrize("kind", LINKERS)
def test_each_kind_takes_the_gpu_only_if_its_settings_tell_the_plan_so(gpu, kind):
    config = config_class(LINKERS, kind)(kind=kind)
    linker = config.create(world.store(), 1, "auto")
    assert linker.device == ("cuda" if config.trains_on_gpu else "cpu")


def test_an_encoder_gets_no_kernels_from_the_hub():
    with random_bert(size=0) as folder:
        _, encoder = load_encoder(folder)
    assert not encoder.use_kernels
