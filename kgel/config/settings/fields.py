"""The kinds of value that several settings take."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from croniter import croniter
from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationInfo

from kgel.secrets import MASK
from kgel_common.errors import require

WIKI_NAME = r"[a-z][a-z0-9_]*wik[a-z]+"
ROLES = ("train", "validation", "test")
PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly", "@once")


def _locate(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context(str(path))) if info.context else path


def _name_or_folder(name: Any, info: ValidationInfo) -> str | Path:
    """A folder becomes a source, so that a change to it is noticed."""
    require(isinstance(name, str), "expected a model's name or a folder")
    path = _locate(Path(name), info)
    return path if path.is_absolute() and (path.is_dir() or Path(name).is_absolute()) else name


def _schedule(line: str | None) -> str | None:
    require(
        not line or line in PRESETS or (len(line.split()) == 5 and croniter.is_valid(line)),
        f"schedule must be a cron line of five fields, or one of {', '.join(PRESETS)}",
    )
    return line


def _web_url(url: str) -> str:
    is_known = url.startswith(("http://", "https://")) or url in ("", MASK)
    require(is_known, "expected a URL that begins with http:// or https://")
    return url


def _words(command: Any) -> Any:
    return shlex.split(command) if isinstance(command, str) else command


WebUrl = Annotated[str, AfterValidator(_web_url)]
Command = Annotated[tuple[str, ...], BeforeValidator(_words)]
"""A list of words, or a line that is split into words as a shell would split it."""
Source = Annotated[Path, AfterValidator(_locate)]
OptionalSource = Annotated[Source | None, BeforeValidator(lambda path: path or None)]
"""TOML has no null, so "" takes back a path that was given elsewhere."""
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
Encoder = Annotated[Any, AfterValidator(_name_or_folder)]
Schedule = Annotated[str | None, AfterValidator(_schedule)]
Device = Literal["auto", "cpu", "cuda"]
