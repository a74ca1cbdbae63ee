"""Join a linker's weights with what it knows, into one folder that loads anywhere."""

import json
from typing import Any

from kgel.job import Job
from kgel.stages._tables import share_knowledge
from modelling import package
from warehouse import interim
from warehouse import tables as t
from warehouse.artifacts import Artifact


def build(
    job: Job, knowledge: list[Artifact], trained: Artifact, model: str, swept: dict[str, Any]
) -> None:
    share_knowledge(job.out, knowledge)
    job.out.share(trained, *trained.files.keys() - {interim.CURVE.file})

    card = package.read_card(trained.path)
    row = card | {"kind": card["config"]["kind"], "settings": json.dumps(card["config"])}
    job.out.write(t.MODELS, t.MODELS.of([row]), model=model, swept=json.dumps(swept))
    job.out.write(t.TRAINING_CURVES, trained.read(interim.CURVE), model=model, seed=card["seed"])
