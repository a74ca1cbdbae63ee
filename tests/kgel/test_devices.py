"""Each stage records the device that it really used, and goes to the queue that has it."""

import pytest
import torch

from benchmarks.gpu.bert import random_bert
from benchmarks.gpu.encoders import NER_SETTINGS
from kgel.airflow.dag_specs import dag_specs
from kgel.errors import is_retryable, one_line
from kgel.opening import open_workspace
from kgel_common import devices
from kgel_common.errors import ModelError
from tests.inbox import Inbox
from tests.projects import Project
from warehouse.runs.journal import Journal


def last_attempts(project):
    journal = Journal(open_workspace(project.location()))
    return {attempt.stage: attempt for attempt in journal.attempts(journal.runs()[-1].run_id)}


def recorded_devices(project):
    """Return each stage's device, without the details that TransE adds."""
    attempts = last_attempts(project).values()
    return {attempt.stage: attempt.device.split()[0] for attempt in attempts if attempt.device}


def gpu_tasks(project, *changes):
    specs = dag_specs(project.location(*changes))
    return {f"{dag['name']}.{task['id']}" for dag in specs for task in dag["tasks"] if task["gpu"]}


def test_only_tasks_that_use_a_gpu_go_to_its_queue(tmp_path):
    models = ("prior", "kgel", "best", "rsvn")
    project = Inbox.of_sample(tmp_path / "sample", models).project
    training = {"embeddings.transe", "linking.train_kgel", "linking.train_rsvn"}
    usual = training | {"embeddings.entity_vectors", "linking.evaluate_rsvn"}
    with_the_default = {"graph.publish", "linking.publish", "annotate.annotate"}
    scoring = {f"linking.evaluate_{model}" for model in models}

    assert gpu_tasks(project) == usual
    assert gpu_tasks(project, "entity_vectors.epochs=0") == usual - {"embeddings.entity_vectors"}
    assert gpu_tasks(project, "promotion.model=rsvn") == usual | with_the_default
    assert gpu_tasks(project, "mentions.kind=ner") == usual | with_the_default | scoring
    assert gpu_tasks(project, "promotion.model=rsvn", "device=cpu") == set()


@pytest.mark.slow
def test_with_no_gpu_only_a_stage_that_needs_one_fails_under_cuda(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "_has_cuda", lambda: False)
    inbox = Inbox.of_sample(tmp_path / "sample", ("prior", "ment-norm", "best"))
    project = inbox.project
    project.changes += ("models.best.epochs=1", "promotion.model=ment-norm")
    project.build("device=cpu", target="train_ment-norm")
    project.build("device=cpu", target="transe")

    project.build("device=cuda")
    stages = [f"{kind}_{name}" for kind in ("train", "evaluate") for name in ("prior", "best")]
    stages += ["evaluate_ment-norm", "gate_challenger"]
    assert not any(last_attempts(project)[stage].reused for stage in stages)
    assert {recorded_devices(project)[stage] for stage in stages} == {"cpu"}
    inbox.drop("a.txt", "Scotland lost.")
    inbox.annotate("device=cuda")
    assert recorded_devices(project) == {"annotate": "cpu"}

    with pytest.raises(ModelError, match="no CUDA GPU"):
        project.build("device=cuda", "models.ment-norm.epochs=1")


@pytest.mark.slow
def test_a_stage_records_cuda_only_if_it_ran_there(gpu, tmp_path):
    project = Project.sample(tmp_path / "sample", ("prior", "ment-norm", "rsvn"))
    project.changes += ("linker.epochs=1", "models.rsvn.epochs=1", "linker.rounds=1")
    project.build("device=cpu", target="transe")  # Triton's interpreter is slow.
    project.build()
    recorded = recorded_devices(project)
    on_gpu = {"entity_vectors", "train_ment-norm", "train_rsvn", "evaluate_rsvn", "gate_challenger"}
    on_cpu = {"transe", "word_vectors", "train_prior", "evaluate_prior", "evaluate_ment-norm"}
    assert recorded == dict.fromkeys(on_gpu, "cuda") | dict.fromkeys(on_cpu, "cpu")

    for stage, device in recorded.items():
        if stage.startswith(("evaluate", "train_prior")):
            gpu.reset()
            project.build(target=stage, force=True)
            assert bool(gpu.launches) == (device == "cuda"), stage


def test_the_inbox_records_cuda_once_its_detector_has_run_there(gpu, tmp_path):
    inbox = Inbox.of_sample(tmp_path / "sample")
    inbox.project.build("device=cpu")
    with random_bert(0, "BertForTokenClassification", **NER_SETTINGS) as folder:

        def devices_after(name, document):
            inbox.drop(name, document)
            inbox.annotate(f"annotate.ner={folder}")
            return recorded_devices(inbox.project)

        with_spans = {"text": "Scotland lost.", "mentions": [{"start": 0, "end": 8}]}
        assert devices_after("given.jsonl", with_spans) == {"annotate": "cpu"}
        assert devices_after("plain.jsonl", {"text": "Scotland won."}) == {"annotate": "cuda"}


def test_a_full_gpu_is_one_clear_line_and_worth_a_retry(gpu, tmp_path):
    project = Project.sample(tmp_path / "sample", ("ment-norm",))
    gpu.free_memory = 20_000  # Enough for the trial of the GPU, and not for a batch of entities.
    with pytest.raises(torch.OutOfMemoryError) as raised:
        project.build(target="entity_vectors")
    attempt = last_attempts(project)["entity_vectors"]
    assert attempt.device == "cuda"
    assert attempt.error.startswith("the GPU has no free memory for ")
    assert 'device = "cpu"' in attempt.error
    assert is_retryable(raised.value)


@pytest.mark.parametrize(
    ("message", "is_full"),
    [
        ("CUDA error: out of memory", True),
        ("Triton Error [CUDA]: out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_a_full_gpu_is_told_from_other_faults_whichever_library_reports_it(message, is_full):
    error = RuntimeError(message)
    assert is_retryable(error) == is_full
    assert one_line(error).startswith("the GPU has no free memory: ") == is_full
