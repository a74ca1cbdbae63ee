"""Find the project's file and workspace. This is quick: it validates no settings."""

import json
import os
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from etl.io.nesting import is_deeper
from kgel.errors import ProjectError

DEFAULT_FILE = "kgel.toml"
MAX_DEPTH = 20
"""How deep tables, lists and keys may nest: more than any setting needs, and safe to recurse on."""
MAX_QUOTED_KEY = 60
"""The characters of an overlong key that its error quotes."""
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
"""`${NAME}` or `$NAME`."""
_KEY_PART = re.compile(r'"([^"]*)"|([^."]+)')
"""A part of a dotted key, quoted or bare."""


@dataclass(frozen=True)
class Location:
    """Where a project and its workspace are, and the settings that the user overrides."""

    project: Path | None = None
    workspace: Path | None = None
    overrides: tuple[str, ...] = ()
    """Each is `section.key=value`, as `--set` takes it."""

    @classmethod
    def from_environment(cls) -> Location:
        """Return the location that KGEL_PROJECT, KGEL_WORKSPACE and KGEL_SET give."""
        project = os.environ.get("KGEL_PROJECT")
        workspace = os.environ.get("KGEL_WORKSPACE")
        return cls(
            Path(project) if project else None,
            Path(workspace) if workspace else None,
            tuple(json.loads(os.environ.get("KGEL_SET") or "[]")),
        )

    def as_environment(self) -> dict[str, str]:
        """Return the variables that give another process this location."""
        return {
            "KGEL_PROJECT": str(self.file),
            "KGEL_WORKSPACE": str(self.root),
            "KGEL_SET": json.dumps(self.overrides),
        }

    def refined(self, other: Location) -> Location:
        """Return this location with the paths that `other` has, and with its overrides last."""
        overrides = self.overrides + other.overrides
        return Location(other.project or self.project, other.workspace or self.workspace, overrides)

    @property
    def file(self) -> Path:
        """The absolute path of the project's file."""
        path = (self.project or Path(DEFAULT_FILE)).absolute()
        return path / DEFAULT_FILE if path.is_dir() else path

    @cached_property
    def document(self) -> dict[str, Any]:
        """The file's tables, with the overrides applied."""
        try:
            document = tomllib.loads(self.file.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            raise ProjectError(
                f"there is no {self.file}: name a project with -p, or run `kgel init DIR`"
            ) from None
        except UnicodeDecodeError:
            raise ProjectError(f"{self.file} is not UTF-8; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise ProjectError(f"{self.file}: {error}") from None
        if is_deeper(document, MAX_DEPTH):
            raise ProjectError(f"{self.file}: tables or lists are nested over {MAX_DEPTH} deep")
        return with_overrides(document, self.overrides)

    @property
    def name(self) -> str:
        """The project's name. By default it is that of its file, or for kgel.toml its folder's."""
        has_default_file = self.file.name == DEFAULT_FILE
        default = self.file.resolve().parent.name if has_default_file else self.file.stem
        return str(self.document.get("name", default))

    @property
    def root(self) -> Path:
        """The absolute path of the workspace."""
        if self.workspace:
            return self.workspace.absolute()
        try:
            return self.locate(str(self.document.get("workspace", "workspace")))
        except ValueError as error:
            raise ProjectError(f"{self.file}: workspace: {error}") from None

    def locate(self, path: str) -> Path:
        """Return a setting's path as an absolute one, with its variables and `~` expanded.

        A path in the file starts from the file's folder. One from a variable or from `--set`
        starts from the working folder, as in a shell.
        """
        values = (parse_override(override)[1] for override in self.overrides)
        is_override = any(Path(str(value)) == Path(path) for value in values)
        start = Path.cwd() if is_override or _VARIABLE.match(path) else self.file.parent
        return Path(os.path.normpath(start / Path(_expand_variables(path)).expanduser()))


def _expand_variables(path: str) -> str:
    """Return the path with its variables' values. One that is not set raises a `ValueError`."""

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if not os.environ.get(name):
            raise ValueError(f"${name} is not set, and {path} needs it")
        return os.environ[name]

    return _VARIABLE.sub(value, path)


def cache_folder() -> Path:
    """Return the folder for what kgel keeps outside any workspace, and can make again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "kgel"


def parse_override(override: str) -> tuple[list[str], Any]:
    """Return an override's key, in parts, and its value: TOML if it reads so, and else text."""
    key, equals, text = override.partition("=")
    if not equals or not split_key(key):
        raise ProjectError(f"--set takes section.key=value, not {override!r}")
    try:
        return split_key(key), tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        return split_key(key), text.strip()


def split_key(key: str) -> list[str]:
    """Return the parts of a dotted key. A part in double quotes may hold dots."""
    if key.count(".") >= MAX_DEPTH:
        raise ProjectError(f"the key {key[:MAX_QUOTED_KEY]}... has over {MAX_DEPTH} parts")
    return [quoted or bare for quoted, bare in _KEY_PART.findall(key.strip())]


def nested(key: list[str], value: Any) -> Any:
    """Return the value within a table for each part of the key."""
    return {key[0]: nested(key[1:], value)} if key else value


def merged(base: Any, over: Any) -> Any:
    """Return `over` laid on `base`. Tables are merged key by key, and all else is replaced."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


def with_overrides(document: dict[str, Any], overrides: tuple[str, ...]) -> dict[str, Any]:
    """Return a project's tables with each override applied in turn."""
    for override in overrides:
        document = merged(document, nested(*parse_override(override)))
    return document
