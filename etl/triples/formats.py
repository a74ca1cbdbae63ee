"""The one place that names the layouts of graphs."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from etl.errors import InputError
from etl.files import ZIP_ERRORS, Source, plain_name
from etl.intake import Intake
from etl.triples import openke, plain
from etl.triples.graph import SPLITS, SourceGraph

TABLES = (".txt", ".tsv", ".csv", ".parquet")


def read_graph(path: Path, intake: Intake) -> SourceGraph:
    """An OpenKE folder or zip, a folder of train, valid and test files, or one file of triples."""
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return plain.read({"train": path}, intake)
    if files := openke_files(path):
        return openke.read(files, intake)
    tables_last = sorted(path.glob("*.*"), key=lambda f: (plain_name(f).endswith(TABLES), f))
    named = {plain_name(file).partition(".")[0]: file for file in tables_last}
    if "dev" in named:
        named.setdefault("valid", named["dev"])
    if "train" not in named:
        raise InputError(f"{path} has no entity2id.txt (OpenKE's layout) and no train.txt")
    return plain.read({split: named[split] for split in SPLITS if split in named}, intake)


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
