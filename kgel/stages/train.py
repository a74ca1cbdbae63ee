"""Train a linker. The artifact holds its weights, and no knowledge."""

from dataclasses import asdict

from kg.backend import pick_device
from kgel.job import Job
from kgel.stages._tables import corpus_in, held_out_of, knowledge_of
from modelling import package
from modelling.config import LinkerConfig
from modelling.corpus import Corpus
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
    taught = [_without_held_out(artifact) for artifact in training]
    checked = [corpus_in(artifact) for artifact in validation]
    fit = model.fit(Lesson(taught, checked, job.work / "checkpoint.npz", report=job.report))

    package.save(job.out.path, config, seed, fit)
    job.out.write(interim.CURVE, interim.CURVE.of([asdict(epoch) for epoch in fit.curve]))
    job.notes |= fit.notes
    if fit.curve:
        job.notes["epoch_seconds"] = sum(epoch.seconds for epoch in fit.curve) / len(fit.curve)


def _without_held_out(artifact: Artifact) -> Corpus:
    corpus = corpus_in(artifact)
    is_held_out = held_out_of(artifact, corpus.documents)
    return corpus.of_documents(~is_held_out) if is_held_out.any() else corpus
