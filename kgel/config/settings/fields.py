"""The kinds of value that several settings take."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from croniter import croniter
from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationInfo

from kgel.secrets import MASK
from kgel_common.errors import require

WIKI_NAME = r"[a-z][a-z0-9_]*wik[a-z]+"
"""A wiki as Wikimedia's dumps name it, such as `simplewiki` or `dewiktionary`."""
ROLES = ("train", "validation", "test")
"""The parts that a wiki's articles are split into."""
CRON_FIELDS = 5
"""croniter also takes a sixth, for seconds, which no schedule here should have."""
PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly", "@once")


def _locate(path: Path, info: ValidationInfo) -> Path:
    """Return the absolute path. The context is `Location.locate`, or None for frozen settings."""
    return Path(info.context(str(path))) if info.context else path


def name_or_folder(name: Any, info: ValidationInfo) -> str | Path:
    """Return a pretrained model's name, or its folder as a `Path`, which makes that a source."""
    require(isinstance(name, str), "expected a model's name or a folder")
    path = _locate(Path(name), info)
    is_folder = Path(name).is_absolute() or (path.is_absolute() and path.is_dir())
    return path if is_folder else name


def _schedule(line: str | None) -> str | None:
    is_cron = line and len(line.split()) == CRON_FIELDS and croniter.is_valid(line)
    require(
        bool(is_cron) or not line or line in PRESETS,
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
"""A file or folder that a stage reads."""
OptionalSource = Annotated[Source | None, BeforeValidator(lambda path: path or None)]
"""TOML has no null, so "" takes back a path that was given elsewhere."""
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
"""Of a corpus, a source or a model. It becomes part of a task's id, so it must be plain."""
Encoder = Annotated[Any, AfterValidator(name_or_folder)]
"""The name of a Hugging Face model, or a folder with one."""
Schedule = Annotated[str | None, AfterValidator(_schedule)]
Device = Literal["auto", "cpu", "cuda"]
