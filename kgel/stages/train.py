"""Train a linker. The artifact holds its weights, and no knowledge."""

from dataclasses import asdict

from kg.backend import pick_device
from kgel.job import Job
from kgel.stages._tables import corpus_in, knowledge_of
from modelling import package
from modelling.config import LinkerConfig
from modelling.model import Lesson
from warehouse import interim
from warehouse.artifacts import Artifact


def build(
    job: Job,
    knowledge: list[Artifact],
    training: list[Artifact],
    validation: list[Artifact],
    config: LinkerConfig,
    seed: int,
) -> None:
    job.device = pick_device(job.wanted_device)
    model = package.new_model(config, knowledge_of(knowledge), seed, job.device)
    taught, checked = [list(map(corpus_in, artifacts)) for artifacts in (training, validation)]
    fit = model.fit(Lesson(taught, checked, job.work / "checkpoint.npz", report=job.report))

    package.save(job.out.path, config, seed, fit)
    job.out.write(interim.CURVE, interim.CURVE.of([asdict(epoch) for epoch in fit.curve]))
    job.notes |= fit.notes
    if fit.curve:
        job.notes["epoch_seconds"] = sum(epoch.seconds for epoch in fit.curve) / len(fit.curve)
