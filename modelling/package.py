"""A model as one folder: its settings, its weights, and the knowledge that it links with."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from safetensors.numpy import load_file, save_file

from kg.errors import ModelError
from modelling.config import LinkerConfig
from modelling.kinds import new_model
from modelling.knowledge import Knowledge
from modelling.model import Fit, Model

FORMAT = 1
CARD = "model.json"
WEIGHTS = "weights.safetensors"


def knowledge_in(files: Mapping[str, Path]) -> Knowledge:
    """From Parquet files, by their tables' names."""
    return Knowledge(lambda name: pq.ParquetFile(files[name]).read(), files.__contains__)


def save(folder: Path, config: LinkerConfig, seed: int, fit: Fit) -> None:
    card = {
        "format": FORMAT,
        "seed": seed,
        "parameters": sum(array.size for array in fit.weights.values()),
        "best_epoch": fit.best_epoch,
        "config": asdict(config),
    }
    (folder / CARD).write_text(json.dumps(card, indent=1))
    save_file(fit.weights, folder / WEIGHTS)


def read_card(folder: Path) -> dict[str, Any]:
    card = json.loads((folder / CARD).read_text())
    if card["format"] > FORMAT:
        raise ModelError(f"{folder} has model format {card['format']}: upgrade kgel to load it")
    return card


def load(folder: Path, device: str = "auto") -> Model:
    card = read_card(folder)
    knowledge = knowledge_in({file.stem: file for file in folder.glob("*.parquet")})
    model = new_model(LinkerConfig(**card["config"]), knowledge, card["seed"], device)
    model.load(load_file(folder / WEIGHTS))
    return model
