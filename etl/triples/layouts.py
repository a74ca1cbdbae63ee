"""The one place that names the layouts of graphs."""

import logging
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from etl.errors import InputError
from etl.io.file_types import require_format
from etl.io.files import ZIP_ERRORS, Source, plain_name
from etl.io.read_log import ReadLog
from etl.io.tables.options import NO_OPTIONS, TableOptions
from etl.io.tables.reader import A_TABLE, TABLE_FORMATS
from etl.triples import id_maps, openke, plain, rdf
from etl.triples.graph import SPLITS, SourceGraph, number_triples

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
        named = {"train": path}
        _warn_of_maps_beside(path)
    elif files := openke_files(path):
        return openke.read(files, read_log)
    else:
        named = _files_by_stem(path)
    if "train" not in named:
        raise InputError(f"{path} has no entity2id.txt (OpenKE's layout) and no train.txt")

    splits = {
        split: _triples(named[split], read_log, options, setting)
        for split in SPLITS
        if split in named
    }
    entity_map = next((named[stem] for stem in ENTITY_MAPS if stem in named), None)
    relation_map = next((named[stem] for stem in RELATION_MAPS if stem in named), None)
    graph = number_triples(splits, named["train"], read_log)
    return id_maps.apply(graph, entity_map, relation_map, options.separator, read_log)


def _files_by_stem(folder: Path) -> dict[str, Path]:
    """Return a folder's files by their names up to the first dot."""
    usual_last = sorted(folder.glob("*.*"), key=lambda f: (plain_name(f).endswith(SUFFIXES), f))
    named = {plain_name(file).partition(".")[0]: file for file in usual_last}
    for stem in VALIDATION_FILES:
        if stem in named:
            named.setdefault("valid", named[stem])
    return named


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
    found = require_format(path, (*TABLE_FORMATS, *rdf.SYNTAXES), f"RDF, or {A_TABLE}")
    if found in rdf.SYNTAXES:
        return rdf.read(path, found, read_log)
    return plain.read(path, read_log, options, setting)


def openke_files(path: Path) -> dict[str, Source]:
    """The files, by plain name, of the one folder at or under `path` that has entity2id.txt."""
    found: Iterable[Source] = sorted(path.rglob("*"))
    if not path.is_dir():
        try:
            archive = zipfile.ZipFile(path)
        except (OSError, *ZIP_ERRORS) as error:
            raise InputError(f"{path} is damaged or cut off: {error}") from None
        found = (zipfile.Path(archive, name) for name in archive.namelist())
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for file in found:
        folders[str(file.parent)][plain_name(file)] = file
    graphs = {name: files for name, files in folders.items() if "entity2id.txt" in files}
    if len(graphs) > 1:
        raise InputError(f"{path} holds several graphs; name one of {', '.join(graphs)}")
    return next(iter(graphs.values()), {})
