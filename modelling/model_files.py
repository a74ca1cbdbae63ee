"""A model as one folder: its card of settings, its weights, and its knowledge as Parquet files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from kgel_common.errors import ModelError
from modelling.candidates.config import AliasGeneratorConfig
from modelling.candidates.interface import CandidateGenerator
from modelling.candidates.registry import GENERATORS
from modelling.components import ComponentConfig, Registry, config_class
from modelling.data.weights import Weights
from modelling.knowledge.arrow_store import ArrowStore
from modelling.knowledge.store import KnowledgeStore
from modelling.linkers.config import LinkerConfig
from modelling.linkers.interface import LinkerModel, Metadata, TrainingResult
from modelling.linkers.registry import LINKERS
from modelling.mentions.config import AliasDetectorConfig
from modelling.mentions.registry import DETECTORS
from modelling.upgrade import FORMAT, upgrade, upgrade_tables

CARD = "model.json"
WEIGHTS = "weights.safetensors"
METADATA = "facts.json"
REQUIRED_TABLES = ("entities", "aliases")


@dataclass(frozen=True)
class Card:
    """What a model is: the settings of its three parts, and a summary of its training."""

    linker: LinkerConfig
    seed: int
    parameters: int
    """How many numbers were trained."""
    best_epoch: int | None
    mentions: ComponentConfig = field(default_factory=AliasDetectorConfig)
    candidates: ComponentConfig = field(default_factory=AliasGeneratorConfig)

    @property
    def ranking_classes(self) -> tuple[str, ...]:
        """The code that links given mentions, by name, for the key of a stage that does so."""
        return (*self.linker.classes, *self.candidates.classes)


@dataclass(frozen=True)
class PackagedModel:
    """A loaded model. Its mention detector may be large, so the caller makes that from the card."""

    card: Card
    knowledge: KnowledgeStore
    generator: CandidateGenerator
    linker: LinkerModel


def save(folder: Path, config: LinkerConfig, seed: int, result: TrainingResult) -> None:
    """Write a trained linker: its card, its weights and any metadata."""
    parameters = sum(array.size for array in result.weights.values())
    write_card(folder, Card(config, seed, parameters, result.best_epoch))
    save_file(result.weights, folder / WEIGHTS)
    if result.metadata:
        (folder / METADATA).write_text(json.dumps(result.metadata))


def write_card(folder: Path, card: Card) -> None:
    """Write a model's card."""
    fields = {
        "format": FORMAT,
        "seed": card.seed,
        "parameters": card.parameters,
        "best_epoch": card.best_epoch,
        "config": _without_folders(card.linker),
        "mentions": asdict(card.mentions),
        "candidates": _without_folders(card.candidates),
    }
    (folder / CARD).write_text(json.dumps(fields, indent=1, default=str))


def read_card(folder: Path) -> Card:
    """Read a model's card, and none of its other files."""
    return _upgraded(folder, {})[0]


def read_learnt(folder: Path) -> tuple[Card, Weights, Metadata]:
    """Read a model's card, weights and metadata, and check that its tables can be opened."""
    with _naming_damage(folder):
        read_card(folder)  # A newer format may keep its weights elsewhere, and is not damaged.
        card, weights = _upgraded(folder, load_file(folder / WEIGHTS))
        has_metadata = (folder / METADATA).exists()
        metadata = json.loads((folder / METADATA).read_text()) if has_metadata else {}
        _open_tables(folder)
    return card, weights, metadata


def require_starting_point(folder: Path) -> None:
    """Refuse a folder that has no model which a project can start from."""
    if not (folder / CARD).is_file():
        raise ModelError(f"start_from: {folder} is not a folder from `kgel export model`")
    with _naming_damage(folder):
        _open_tables(folder)
    if "weight" not in pq.read_schema(folder / "aliases.parquet").names:
        raise ModelError(
            f"start_from: the model in {folder} is from a release that kept no counts of its "
            "aliases. Build and export it again"
        )


def load(folder: Path, device: str = "auto") -> PackagedModel:
    """Load the model in a folder, of this format or of one that was released."""
    card, weights, metadata = read_learnt(folder)
    knowledge = ArrowStore(upgrade_tables(_table_files(folder)))
    linker = card.linker.create(knowledge, card.seed, device)
    linker.load(weights, metadata)
    return PackagedModel(card, knowledge, card.candidates.create(knowledge), linker)


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    """Turn a failure to read one of a model's files into an error that names the model."""
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"the model in {folder} is damaged or incomplete: {error}") from None


def _open_tables(folder: Path) -> None:
    for name in {*_table_files(folder), *REQUIRED_TABLES}:
        pq.read_schema(folder / f"{name}.parquet")


def _table_files(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in folder.glob("*.parquet")}


def _without_folders(config: ComponentConfig) -> dict[str, Any]:
    """Return settings for a card. A model holds its encoders, so it need not say where they are."""
    return {
        key: value.name if isinstance(value, Path) else value
        for key, value in asdict(config).items()
    }


def _upgraded(folder: Path, weights: Weights) -> tuple[Card, Weights]:
    """Read a model's card, and return it and the model's `weights` in the present format."""
    fields = json.loads((folder / CARD).read_text())
    try:
        fields, weights = upgrade(fields, weights)
        card = Card(
            linker=_config(LINKERS, fields["config"]),
            seed=fields["seed"],
            parameters=fields["parameters"],
            best_epoch=fields["best_epoch"],
            mentions=_config(DETECTORS, fields["mentions"]),
            candidates=_config(GENERATORS, fields["candidates"]),
        )
    except ModelError as error:
        raise ModelError(f"the model in {folder} cannot be loaded: {error}") from None
    return card, weights


def _config(registry: Registry, settings: dict[str, Any]) -> Any:
    return config_class(registry, settings["kind"])(**settings)
