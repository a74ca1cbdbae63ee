"""Join a linker's weights with what it knows, into one folder that loads anywhere."""

import json
from dataclasses import asdict, replace
from typing import Any

from kgel.stages.artifact_io import share_knowledge
from kgel.stages.job import Job
from modelling import model_files
from modelling.components import ComponentConfig
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job,
    knowledge: list[Artifact],
    trained: Artifact,
    model: str,
    swept: dict[str, Any],
    mentions: ComponentConfig,
    candidates: ComponentConfig,
) -> None:
    """Write the model's folder, whose card names the project's detector and generator too."""
    share_knowledge(job.out, knowledge)
    job.out.share(trained, *trained.files.keys() - {interim.CURVE.file, model_files.CARD})
    card = replace(model_files.read_card(trained.path), mentions=mentions, candidates=candidates)
    model_files.write_card(job.out.path, card)

    summary = {
        "model": model,
        "seed": card.seed,
        "kind": card.linker.kind,
        "parameters": card.parameters,
        "best_epoch": card.best_epoch,
        "settings": json.dumps(asdict(card.linker)),
        "swept": json.dumps(swept),
    }
    job.out.write(t.MODELS, t.MODELS.of([summary]))
    job.out.write(t.TRAINING_CURVES, trained.read(interim.CURVE), model=model, seed=card.seed)
