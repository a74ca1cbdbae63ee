"""A stage's key: a hash of its inputs' content, its sources, its settings and its code."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import grimp

from etl.errors import InputError
from etl.io.files import visible_files
from kgel.pipeline.stage import Stage
from kgel.progress import lines
from kgel.secrets import masked_urls
from warehouse.store.files import digest, file_hash

PACKAGES = ("kgel", "etl", "kg", "kgel_common", "modelling", "warehouse")
MOST_LISTED = 20
"""A folder with more files than this is recorded as one, by a hash of their list."""

Files = list[dict[str, Any]]
"""Each file's `name` within its source, `sha256` and `bytes`."""


def source_paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from source_paths(item)
    elif is_dataclass(value):
        yield from source_paths(vars(value))


def hash_sources(stages: Iterable[Stage], memory: Path | None) -> dict[str, Files]:
    paths = {path for stage in stages for path in source_paths(stage.settings)}
    with lines("hashing the sources"):
        return {str(path): hash_source(path, memory) for path in sorted(paths)}


def hash_source(path: Path, memory: Path | None) -> Files:
    def entry(file: Path, name: str) -> dict[str, Any]:
        return {"name": name, "sha256": file_hash(file, memory), "bytes": file.stat().st_size}

    if not path.is_dir():
        if not path.is_file():
            raise InputError(
                f"{path} is not a regular file" if path.exists() else f"{path} does not exist"
            )
        return [entry(path, "")]
    files = [entry(file, name) for name, file in visible_files(path).items()]
    if len(files) <= MOST_LISTED:
        return files
    return [{"name": "", "sha256": digest(files), "bytes": sum(file["bytes"] for file in files)}]


def period_start(stage: Stage, run_started: str) -> float | None:
    """For a live source, when the refresh period that the run began in did."""
    if stage.refresh_days is None:
        return None
    length = stage.refresh_days * 86400
    return timestamp(run_started) // length * length


def timestamp(utc: str) -> float:
    return datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp()


def key_parts(
    stage: Stage, artifacts: Mapping[str, str], sources: Mapping[str, Files], run_started: str
) -> dict[str, Any]:
    """What the key hashes, by name, so that two keys' difference can be told."""
    parts: dict[str, Any] = {
        "code": [_code_hash(name.partition(":")[0]) for name in (stage.module, *stage.components)]
    }
    parts |= {f"input {name}": ids for name, ids in stage.arguments(artifacts).items()}
    for name, value in _flatten(stage.settings, ""):
        if isinstance(value, Path):
            # A suffix can decide how a file is read. The rest of a path decides nothing.
            parts[f"source {name}"] = digest([value.suffixes, sources[str(value)]])
        else:
            parts[f"setting {name}"] = masked_urls(
                list(value) if isinstance(value, tuple) else value
            )
    if stage.refresh_days:
        parts["refresh period"] = period_start(stage, run_started)
    return parts


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in fields(value) if f.compare}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flatten(item, f"{name}.{key}".lstrip("."))
    elif isinstance(value, float) and value.is_integer():
        yield name, int(value)  # 30 and 30.0 are one setting.
    else:
        yield name, value


@cache
def _imports() -> grimp.ImportGraph:
    return grimp.build_graph(*PACKAGES, cache_dir=None)


@cache
def _code_hash(module: str) -> str:
    """The module and all the first-party code that it imports."""
    modules = {module, *_imports().find_upstream_modules(module)}
    return digest({name: _module_hash(name) for name in modules})


@cache
def _module_hash(module: str) -> list[str]:
    """A module's file, with the SQL or text of the same name beside it."""
    package, *parts = module.split(".")
    spec = find_spec(package)
    assert spec and spec.origin
    place = Path(spec.origin).parent.joinpath(*parts)
    files = [place / "__init__.py"] if place.is_dir() else place.parent.glob(f"{place.name}.*")
    return [file_hash(file) for file in sorted(files)]
