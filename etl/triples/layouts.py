"""Recognise a graph's layout, and read it with that layout's reader."""

import logging
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from etl.errors import InputError
from etl.io.file_types import require_format
from etl.io.files import ZIP_ERRORS, Source, plain_name
from etl.io.rdf import SYNTAXES
from etl.io.read_log import ReadLog
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import A_TABLE, TABLE_FORMATS
from etl.triples import openke, plain, rdf
from etl.triples.graph import SPLITS, SourceGraph, number_triples
from etl.triples.id_maps import apply_id_maps

log = logging.getLogger("etl")
SUFFIXES = (".txt", ".tsv", ".csv", ".xlsx", ".parquet", ".dict", ".del", ".nt", ".ttl")
"""Of the files in a folder that share a name, one with such a suffix is read, and not a backup."""
ENTITY_MAPS = ("entities", "entity_ids")
RELATION_MAPS = ("relations", "relation_ids")
"""The names of id maps, as DGL-KE and LibKGE have them."""
VALIDATION_FILES = ("dev", "val", "validation")
"""Other names for `valid`."""


def read_graph(
    path: Path, read_log: ReadLog, options: TableOptions = NO_OPTIONS, setting: str = "table"
) -> SourceGraph:
    """Read an OpenKE folder or zip, a folder of train, valid and test files, or one file.

    `options` say how to read tables of triples, and `setting` is their key, for messages.
    """
    if not path.is_dir() and path.suffix.lower() != ".zip":
        by_stem = {"train": path}
        _warn_of_maps_beside(path)
    elif files := openke_files(path):
        return openke.read(files, read_log)
    else:
        by_stem = _files_by_stem(path)
    if "train" not in by_stem:
        raise InputError(f"{path} has no entity2id.txt (OpenKE's layout) and no train.txt")

    splits = {
        split: _triples(by_stem[split], read_log, options, setting)
        for split in SPLITS
        if split in by_stem
    }
    entity_map = next((by_stem[stem] for stem in ENTITY_MAPS if stem in by_stem), None)
    relation_map = next((by_stem[stem] for stem in RELATION_MAPS if stem in by_stem), None)
    graph = number_triples(splits, by_stem["train"], read_log)
    return apply_id_maps(graph, entity_map, relation_map, options.separator, read_log)


def _files_by_stem(folder: Path) -> dict[str, Path]:
    """Return a folder's files by their names up to the first dot."""
    usual_last = sorted(
        folder.glob("*.*"), key=lambda file: (plain_name(file).endswith(SUFFIXES), file)
    )
    by_stem = {plain_name(file).partition(".")[0]: file for file in usual_last}
    for stem in VALIDATION_FILES:
        if stem in by_stem:
            by_stem.setdefault("valid", by_stem[stem])
    return by_stem


def _warn_of_maps_beside(path: Path) -> None:
    """Warn that one file of a folder with id maps is read without them."""
    if plain_name(path).partition(".")[0] in SPLITS:
        beside = _files_by_stem(path.parent)
        if not beside.keys().isdisjoint(RELATION_MAPS):
            log.warning("%s is read without the id maps beside it; name its folder for those", path)


def _triples(
    path: Path, read_log: ReadLog, options: TableOptions, setting: str
) -> Iterator[pa.Table]:
    """Yield batches of the names in one file, as head, relation and tail."""
    file_format = require_format(path, (*TABLE_FORMATS, *SYNTAXES), f"RDF, or {A_TABLE}")
    if file_format in SYNTAXES:
        return rdf.read(path, file_format, read_log)
    return plain.read(path, read_log, options, setting)


def openke_files(path: Path) -> dict[str, Source]:
    """Return, by plain name, the files of the one folder within `path` that has entity2id.txt."""
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for file in _contents(path):
        folders[str(file.parent)][plain_name(file)] = file
    graphs = {name: files for name, files in folders.items() if "entity2id.txt" in files}
    if len(graphs) > 1:
        raise InputError(f"{path} holds several graphs; name one of {', '.join(graphs)}")
    return next(iter(graphs.values()), {})


def _contents(path: Path) -> Iterable[Source]:
    """Return everything in a folder or a zip, at any depth."""
    if path.is_dir():
        return sorted(path.rglob("*"))
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, *ZIP_ERRORS) as error:
        raise InputError(f"{path} is damaged or cut off: {error}") from None
    return [zipfile.Path(archive, name) for name in archive.namelist()]
