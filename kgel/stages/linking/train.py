"""Train a linker. The artifact holds its weights, and no knowledge."""

from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean

from kgel.stages.artifact_io import corpus_in, knowledge_of, without_held_out
from kgel.stages.job import Job
from modelling import model_files
from modelling.data.corpus import Corpus
from modelling.linkers.config import LinkerConfig
from modelling.linkers.interface import LinkerModel
from modelling.training.data import Start, TrainingData
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    knowledge: list[Artifact],
    training: list[Artifact],
    validation: list[Artifact],
    own_pages: Artifact | None,
    config: LinkerConfig,
    seed: int,
    start_from: Path | None,
) -> None:
    """Fit the linker that `config` names, and write it with its learning curve.

    It sees the names and their counts as if the wiki lacked its `own_pages`.
    """
    store = knowledge_of(knowledge)
    if own_pages:
        store = store.without(corpus_in(own_pages))
    linker: LinkerModel = config.create(store, seed, job.wanted_device)
    job.device = linker.device
    data = TrainingData(
        training=[without_held_out(artifact) for artifact in training],
        generated=[_with_generated_lists(artifact) for artifact in training],
        validation=[corpus_in(artifact) for artifact in validation],
        start=_start(start_from, config),
        checkpoint=job.work / "checkpoint.npz",
        report=job.report,
    )
    result = linker.fit(data)

    model_files.save(job.out.path, config, seed, result)
    job.out.write(interim.CURVE, interim.CURVE.of([asdict(epoch) for epoch in result.curve]))
    job.notes |= result.notes
    if result.curve:
        job.notes["epoch_seconds"] = fmean(epoch.seconds for epoch in result.curve)


def _with_generated_lists(artifact: Artifact) -> Corpus | None:
    if interim.GENERATED.file not in artifact.files:
        return None
    corpus = replace(corpus_in(artifact).unlisted(), candidates=artifact.read(interim.GENERATED))
    return without_held_out(artifact, corpus)


def _start(folder: Path | None, config: LinkerConfig) -> Start | None:
    """Return what the model in `folder` has learnt, if it is a linker of the same kind."""
    if folder is None:
        return None
    card, weights, metadata = model_files.read_learnt(folder)
    return Start(weights, metadata) if card.linker.kind == config.kind else None
