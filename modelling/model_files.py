"""A model as one folder: its settings, its weights, and the knowledge that it links with."""

import json
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow.parquet as pq
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from kgel_common.errors import ModelError
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.config import LinkerConfig
from modelling.linkers.interface import Model, TrainingResult
from modelling.linkers.registry import CONFIGS, LINKERS, UNTRAINED

FORMAT = 2
CARD = "model.json"
WEIGHTS = "weights.safetensors"
FACTS = "facts.json"


def new_model(
    config: LinkerConfig, knowledge: KnowledgeStore, seed: int, device: str = "auto"
) -> Model:
    """Only the kind in use is imported, since some need torch."""
    name = LINKERS[CONFIGS[config.kind]] if config.is_trained else UNTRAINED
    return resolve_name(name)(config, knowledge, seed, device)


def save(folder: Path, config: LinkerConfig, seed: int, fit: TrainingResult) -> None:
    card = {
        "format": FORMAT,
        "seed": seed,
        "parameters": sum(array.size for array in fit.weights.values()),
        "best_epoch": fit.best_epoch,
        "config": asdict(config),
    }
    (folder / CARD).write_text(json.dumps(card, indent=1, default=lambda folder: folder.name))
    save_file(fit.weights, folder / WEIGHTS)
    if fit.facts:
        (folder / FACTS).write_text(json.dumps(fit.facts))


def read_card(folder: Path) -> dict[str, Any]:
    card = json.loads((folder / CARD).read_text())
    if card["format"] > FORMAT:
        raise ModelError(f"{folder} has model format {card['format']}: upgrade kgel to load it")
    return card


def load(folder: Path, device: str = "auto") -> tuple[Model, KnowledgeStore]:
    files = {file.stem: file for file in folder.glob("*.parquet")}
    try:
        card, weights = read_card(folder), load_file(folder / WEIGHTS)
        facts = json.loads((folder / FACTS).read_text()) if (folder / FACTS).exists() else {}
        for name in {*files, "entities", "aliases"}:
            pq.read_schema(folder / f"{name}.parquet")
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"the model in {folder} is damaged or incomplete: {error}") from None
    if (kind := card["config"]["kind"]) not in CONFIGS:
        raise ModelError(f"{folder} has a model of the kind {kind!r}, which this kgel lacks")
    knowledge, config = KnowledgeStore.in_files(files), CONFIGS[kind](**card["config"])
    model = new_model(config, knowledge, card["seed"], device)
    model.load(weights, facts)
    return model, knowledge
