"""Train a linker. The artifact holds its weights, and no knowledge."""

from dataclasses import asdict

from kgel.stages.artifact_io import corpus_in, held_out_of, knowledge_of
from kgel.stages.job import Job
from kgel_common.devices import pick_device
from modelling import model_files
from modelling.data.corpus import Corpus
from modelling.linkers.config import LinkerConfig
from modelling.linkers.interface import TrainingData
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    knowledge: list[Artifact],
    training: list[Artifact],
    validation: list[Artifact],
    config: LinkerConfig,
    seed: int,
) -> None:
    job.device = pick_device(job.wanted_device)
    model = model_files.new_model(config, knowledge_of(knowledge), seed, job.device)
    taught = [_without_held_out(artifact) for artifact in training]
    checked = [corpus_in(artifact) for artifact in validation]
    fit = model.fit(TrainingData(taught, checked, job.work / "checkpoint.npz", report=job.report))

    model_files.save(job.out.path, config, seed, fit)
    job.out.write(interim.CURVE, interim.CURVE.of([asdict(epoch) for epoch in fit.curve]))
    job.notes |= fit.notes
    if fit.curve:
        job.notes["epoch_seconds"] = sum(epoch.seconds for epoch in fit.curve) / len(fit.curve)


def _without_held_out(artifact: Artifact) -> Corpus:
    corpus = corpus_in(artifact)
    is_held_out = held_out_of(artifact, corpus.documents)
    return corpus.of_documents(~is_held_out) if is_held_out.any() else corpus
