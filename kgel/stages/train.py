"""Train a linker. The artifact holds its weights, and no knowledge."""

from dataclasses import asdict

from kg.backend import pick_device
from kgel.job import Job
from kgel.stages._tables import corpus_in, knowledge_files
from modelling import package
from modelling.config import LinkerConfig
from modelling.kinds import new_model
from modelling.model import Epoch, Lesson
from warehouse import tables as t
from warehouse.artifacts import Artifact


def build(
    job: Job,
    knowledge: list[Artifact],
    training: list[Artifact],
    validation: list[Artifact],
    config: LinkerConfig,
    seed: int,
) -> None:
    def report(epoch: Epoch) -> None:
        checked = "" if epoch.micro_f1 is None else f", validation F1 {epoch.micro_f1:.4f}"
        job.report(epoch.epoch, config.epochs, f"loss {epoch.loss:.5f}{checked}")

    job.device = pick_device(job.wanted_device)
    model = new_model(config, package.knowledge_in(knowledge_files(knowledge)), seed, job.device)
    taught, checked = [list(map(corpus_in, artifacts)) for artifacts in (training, validation)]
    fit = model.fit(Lesson(taught, checked, checkpoint=job.work / "checkpoint.npz", report=report))

    package.save(job.out.path, config, seed, fit)
    job.out.write(t.CURVE, t.CURVE.of([asdict(epoch) for epoch in fit.curve]))
    if fit.curve:
        job.notes["epoch_seconds"] = sum(epoch.seconds for epoch in fit.curve) / len(fit.curve)
