"""A stage's key: a hash of its inputs' content, its sources, its settings and its code."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from etl.errors import InputError
from etl.io.files import visible_files
from kgel.pipeline.fingerprint import code_fingerprint
from kgel.pipeline.stage import Stage
from kgel.progress import lines
from kgel.secrets import masked_urls
from warehouse.runs.events import parse_time
from warehouse.store.files import digest, file_hash

MAX_LISTED_FILES = 20
"""A folder with more files than this is recorded as one, by a hash of their list."""
SECONDS_PER_DAY = 24 * 60 * 60

Files = list[dict[str, Any]]
"""Each file's `name` within its source, `sha256` and `bytes`."""


def source_paths(value: Any) -> Iterator[Path]:
    """Yield every path among some settings. Each is a source, whose content is in the key."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from source_paths(item)
    elif is_dataclass(value):
        yield from source_paths(vars(value))


def hash_sources(stages: Iterable[Stage], hash_cache: Path | None) -> dict[str, Files]:
    """Return the files of each source that these stages read, by the source's path."""
    paths = {path for stage in stages for path in source_paths(stage.settings)}
    with lines("hashing the sources"):
        return {str(path): hash_source(path, hash_cache) for path in sorted(paths)}


def hash_source(path: Path, hash_cache: Path | None) -> Files:
    """Hash a file, or those of a folder. The database `hash_cache` spares rereading big ones."""

    def entry(file: Path, name: str) -> dict[str, Any]:
        return {"name": name, "sha256": file_hash(file, hash_cache), "bytes": file.stat().st_size}

    if path.is_file():
        return [entry(path, "")]
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        raise InputError(f"{path} is not a regular file")
    files = [entry(file, name) for name, file in visible_files(path).items()]
    if len(files) <= MAX_LISTED_FILES:
        return files
    return [{"name": "", "sha256": digest(files), "bytes": sum(file["bytes"] for file in files)}]


def period_start(stage: Stage, run_started: str) -> float | None:
    """Return when the refresh period that holds the run's start began, if the source is live."""
    if stage.refresh_days is None:
        return None
    length = stage.refresh_days * SECONDS_PER_DAY
    return parse_time(run_started).timestamp() // length * length


def key_parts(
    stage: Stage, artifacts: Mapping[str, str], sources: Mapping[str, Files], run_started: str
) -> dict[str, Any]:
    """Return what a stage's key hashes, by name, so that a dry run can say what has changed."""
    parts: dict[str, Any] = {"code": code_fingerprint(stage)}
    parts |= {f"input {name}": ids for name, ids in stage.arguments(artifacts).items()}
    for name, value in _flatten(stage.settings, ""):
        if isinstance(value, Path):
            # A suffix can decide how a file is read. The rest of a path decides nothing.
            parts[f"source {name}"] = digest([value.suffixes, sources[str(value)]])
        else:
            as_json = list(value) if isinstance(value, tuple) else value
            parts[f"setting {name}"] = masked_urls(as_json)
    if stage.refresh_days:
        parts["refresh period"] = period_start(stage, run_started)
    return parts


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield each setting within `value` under its dotted name, but none with `compare=False`."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flatten(item, f"{name}.{key}".lstrip("."))
    elif isinstance(value, float) and value.is_integer():
        yield name, int(value)  # 30 and 30.0 are one setting.
    else:
        yield name, value
