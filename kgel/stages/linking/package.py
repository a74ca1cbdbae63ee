"""Join a linker's weights with what it knows, into one folder that loads anywhere."""

import json
from typing import Any

from kgel.stages.artifact_io import share_knowledge
from kgel.stages.job import Job
from modelling import model_files
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.store.artifacts import Artifact


def build(
    job: Job, knowledge: list[Artifact], trained: Artifact, model: str, swept: dict[str, Any]
) -> None:
    share_knowledge(job.out, knowledge)
    job.out.share(trained, *trained.files.keys() - {interim.CURVE.file})

    card = model_files.read_card(trained.path)
    row = card | {"kind": card["config"]["kind"], "settings": json.dumps(card["config"])}
    job.out.write(t.MODELS, t.MODELS.of([row]), model=model, swept=json.dumps(swept))
    job.out.write(t.TRAINING_CURVES, trained.read(interim.CURVE), model=model, seed=card["seed"])
