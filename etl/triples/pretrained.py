"""Read TransE vectors that DGL-KE or OpenKE trained."""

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

_OPENKE_DTYPE = np.dtype("<f4")
"""OpenKE's files of vectors are bare rows of this type, with no header."""


@dataclass(frozen=True)
class Pretrained:
    """A trained TransE model, with the name of each row of vectors."""

    nodes: pa.ChunkedArray
    relations: pa.ChunkedArray
    node_rows: np.ndarray
    """[nodes, dim], mapped from the disk, so that only the rows in use are read."""
    relation_rows: np.ndarray
    """[relations, dim]"""
    norm: int | None = None
    """The norm of the distance, if the files say."""
    gamma: float | None = None
    """The margin, if the files say."""


def read_pretrained(folder: Path, dim: int, read_log: ReadLog) -> Pretrained:
    """Read a model in either layout. `dim` chooses among the sizes in OpenKE's release."""
    if entity_files := sorted(folder.glob("*_entity.npy")):
        return _read_dglke(folder, entity_files, read_log)
    if entity_files := sorted(folder.rglob("entity2vec.bin")):
        return _read_openke(folder, entity_files, dim, read_log)
    raise InputError(f"{folder} has no *_entity.npy (DGL-KE) and no entity2vec.bin (OpenKE)")


def _read_dglke(folder: Path, entity_files: list[Path], read_log: ReadLog) -> Pretrained:
    model = entity_files[0].name.removesuffix("_entity.npy")
    if len(entity_files) > 1 or not model.endswith(("TransE", "TransE_l1", "TransE_l2")):
        names = [file.name for file in entity_files]
        raise InputError(f"{folder} must hold one TransE model: {names}")
    nodes, node_rows = _dglke_vectors(entity_files[0], "entities.tsv", read_log)
    relation_file = folder / f"{model}_relation.npy"
    relations, relation_rows = _dglke_vectors(relation_file, "relations.tsv", read_log)
    try:
        gamma = float(json.loads((folder / "config.json").read_bytes())["gamma"])
    except OSError, ValueError, KeyError:
        gamma = None
    norm = 1 if model.endswith("l1") else 2  # DGL-KE's plain TransE is L2.
    return Pretrained(nodes, relations, node_rows, relation_rows, norm, gamma)


def _dglke_vectors(
    path: Path, id_map: str, read_log: ReadLog
) -> tuple[pa.ChunkedArray, np.ndarray]:
    """Return the names in the file `id_map` beside `path`, and the vectors in `path`."""
    map_path = path.with_name(id_map)
    if not map_path.exists():
        raise InputError(f"{path.parent} has no {id_map}: copy it from DGL-KE's --data_path")
    try:
        rows = np.load(path, mmap_mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    names = read_id_map(map_path, None, read_log)
    if len(names) != len(rows) or not runs_from_zero(names):
        raise InputError(
            f"{map_path} must name the rows 0 to {len(rows) - 1:,}; it names {len(names):,}"
        )
    return names["name"], rows


def _read_openke(folder: Path, entity_files: list[Path], dim: int, read_log: ReadLog) -> Pretrained:
    files = openke_files(folder)
    if not files:
        raise InputError(f"{folder} has no entity2id.txt to name the vectors by")
    nodes = _openke_names(files, "entity", read_log)
    relations = _openke_names(files, "relation", read_log)
    bytes_per_dim = _OPENKE_DTYPE.itemsize * max(len(nodes), 1)
    by_dim = {file.stat().st_size / bytes_per_dim: file for file in entity_files}
    if len(by_dim) > 1 and dim not in by_dim:
        choices = " or ".join(f"{size:g}" for size in sorted(by_dim))
        raise InputError(f"{folder} has vectors of several sizes: set transe.dim to {choices}")
    file_dim = dim if len(by_dim) > 1 else next(iter(by_dim))
    entity_file = by_dim[file_dim]
    node_rows = _openke_vectors(entity_file, len(nodes), file_dim)
    relation_file = entity_file.with_name("relation2vec.bin")
    relation_rows = _openke_vectors(relation_file, len(relations), file_dim)
    return Pretrained(nodes, relations, node_rows, relation_rows)


def _openke_names(files: dict[str, Source], kind: str, read_log: ReadLog) -> pa.ChunkedArray:
    """Return the names of the rows of vectors. With a gap in the ids, the rows cannot be told."""
    names = read_names(files, kind, read_log)
    if not runs_from_zero(names):
        read_log.check()
        raise InputError(
            f"{files[f'{kind}2id.txt']}: the ids of vectors must run from 0 with no gap"
        )
    return names["name"]


def _openke_vectors(path: Path, count: int, dim: float) -> np.ndarray:
    """Map a file of vectors. `dim` comes from a file's size, so a damaged one makes a fraction."""
    is_whole = dim > 0 and dim == int(dim)
    expected_bytes = _OPENKE_DTYPE.itemsize * dim * count
    if not (is_whole and path.exists() and path.stat().st_size == expected_bytes):
        raise InputError(f"{path} is missing, or is not {count:,} rows of float32")
    return np.memmap(path, _OPENKE_DTYPE, "r", shape=(count, int(dim)))
