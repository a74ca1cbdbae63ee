"""TransE vectors that DGL-KE or OpenKE trained."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from etl.errors import InputError
from etl.io.files import Source
from etl.io.read_log import ReadLog
from etl.triples.id_maps import read_id_map
from etl.triples.layouts import openke_files
from etl.triples.openke import read_names, runs_from_zero


@dataclass(frozen=True)
class Pretrained:
    nodes: pa.ChunkedArray
    relations: pa.ChunkedArray
    node_rows: np.ndarray
    """Mapped from the disk, so that only the rows in use are read."""
    relation_rows: np.ndarray
    norm: int | None = None
    """If the files say."""
    gamma: float | None = None


def read_pretrained(folder: Path, dim: int, read_log: ReadLog) -> Pretrained:
    """`dim` chooses among the sizes in OpenKE's release."""
    if found := sorted(folder.glob("*_entity.npy")):
        return _dglke(folder, found, read_log)
    if found := sorted(folder.rglob("entity2vec.bin")):
        return _openke(folder, found, dim, read_log)
    raise InputError(f"{folder} has no *_entity.npy (DGL-KE) and no entity2vec.bin (OpenKE)")


def _dglke(folder: Path, found: list[Path], read_log: ReadLog) -> Pretrained:
    model = found[0].name.removesuffix("_entity.npy")
    if len(found) > 1 or not model.endswith(("TransE", "TransE_l1", "TransE_l2")):
        raise InputError(f"{folder} must hold one TransE model: {[file.name for file in found]}")
    names, rows = [], []
    for kind, file in (("entity", "entities.tsv"), ("relation", "relations.tsv")):
        if not (folder / file).exists():
            raise InputError(f"{folder} has no {file}: copy it from DGL-KE's --data_path")
        path = folder / f"{model}_{kind}.npy"
        try:
            rows.append(np.load(path, mmap_mode="r"))
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read: {error}") from None
        names.append(_id_map(folder / file, len(rows[-1]), read_log))
    try:
        gamma = float(json.loads((folder / "config.json").read_bytes())["gamma"])
    except (OSError, ValueError, KeyError):
        gamma = None
    return Pretrained(names[0], names[1], rows[0], rows[1], 1 if model.endswith("l1") else 2, gamma)


def _id_map(path: Path, count: int, read_log: ReadLog) -> pa.ChunkedArray:
    """Return the names of `count` rows of vectors."""
    names = read_id_map(path, None, read_log)
    if len(names) != count or not runs_from_zero(names):
        raise InputError(f"{path} must name the rows 0 to {count - 1:,}; it names {len(names):,}")
    return names["name"]


def _openke_names(files: dict[str, Source], kind: str, read_log: ReadLog) -> pa.ChunkedArray:
    """Return the names of the rows of vectors. With a gap in the ids, the rows cannot be told."""
    names = read_names(files, kind, read_log)
    if not runs_from_zero(names):
        read_log.check()
        raise InputError(
            f"{files[f'{kind}2id.txt']}: the ids of vectors must run from 0 with no gap"
        )
    return names["name"]


def _openke(folder: Path, found: list[Path], dim: int, read_log: ReadLog) -> Pretrained:
    if not (files := openke_files(folder)):
        raise InputError(f"{folder} has no entity2id.txt to name the vectors by")
    nodes = _openke_names(files, "entity", read_log)
    relations = _openke_names(files, "relation", read_log)
    sizes = {file.stat().st_size / 4 / max(len(nodes), 1): file for file in found}
    if len(sizes) > 1 and dim not in sizes:
        choices = " or ".join(f"{size:g}" for size in sorted(sizes))
        raise InputError(f"{folder} has vectors of several sizes: set transe.dim to {choices}")
    size = dim if len(sizes) > 1 else next(iter(sizes))
    rows = []
    for file, names in (
        (sizes[size], nodes),
        (sizes[size].with_name("relation2vec.bin"), relations),
    ):
        if (
            size % 1
            or not size
            or not file.exists()
            or file.stat().st_size != 4 * size * len(names)
        ):
            raise InputError(f"{file} is missing, or is not {len(names):,} rows of float32")
        rows.append(np.memmap(file, "<f4", "r", shape=(len(names), int(size))))
    return Pretrained(nodes, relations, rows[0], rows[1])
