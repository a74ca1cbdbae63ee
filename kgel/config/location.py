"""Find the project's file and workspace. This is quick: it validates no settings."""

import json
import os
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kgel.errors import ProjectError

DEFAULT_FILE = "kgel.toml"
DEEPEST = 20
"""Tables and lists within each other, and the parts of a key."""
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
_KEY_PART = re.compile(r'"([^"]*)"|([^."]+)')


@dataclass(frozen=True)
class Location:
    """What the common options say."""

    project: Path | None = None
    workspace: Path | None = None
    overrides: tuple[str, ...] = ()
    """`section.key=value`"""

    @classmethod
    def from_environment(cls) -> "Location":
        project, workspace = (os.environ.get(f"KGEL_{name}") for name in ("PROJECT", "WORKSPACE"))
        return cls(
            Path(project) if project else None,
            Path(workspace) if workspace else None,
            tuple(json.loads(os.environ.get("KGEL_SET") or "[]")),
        )

    def as_environment(self) -> dict[str, str]:
        return {
            "KGEL_PROJECT": str(self.file),
            "KGEL_WORKSPACE": str(self.root),
            "KGEL_SET": json.dumps(self.overrides),
        }

    def refined(self, other: "Location") -> "Location":
        overrides = self.overrides + other.overrides
        return Location(other.project or self.project, other.workspace or self.workspace, overrides)

    @property
    def file(self) -> Path:
        path = (self.project or Path(DEFAULT_FILE)).absolute()
        return path / DEFAULT_FILE if path.is_dir() else path

    @cached_property
    def document(self) -> dict[str, Any]:
        """The file's tables, with the changes made."""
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
        if _is_deeper(document, DEEPEST):
            raise ProjectError(f"{self.file}: tables or lists are nested over {DEEPEST} deep")
        return with_overrides(document, self.overrides)

    @property
    def name(self) -> str:
        usual = (
            self.file.resolve().parent.name if self.file.name == DEFAULT_FILE else self.file.stem
        )
        return str(self.document.get("name", usual))

    @property
    def root(self) -> Path:
        if self.workspace:
            return self.workspace.absolute()
        try:
            return self.locate(str(self.document.get("workspace", "workspace")))
        except ValueError as error:
            raise ProjectError(f"{self.file}: workspace: {error}") from None

    def locate(self, path: str) -> Path:
        """A path in the file starts from the file's folder.

        One from a variable or from `--set` starts from the working folder, as in a shell.
        """

        def value(found: re.Match[str]) -> str:
            if not (text := os.environ.get(found[1] or found[2])):
                raise ValueError(f"${found[1] or found[2]} is not set, and {path} needs it")
            return text

        typed = any(
            Path(str(parse_override(override)[1])) == Path(path) for override in self.overrides
        )
        start = Path.cwd() if typed or _VARIABLE.match(path) else self.file.parent
        return Path(os.path.normpath(start / Path(_VARIABLE.sub(value, path)).expanduser()))


def cache_folder() -> Path:
    """Return the folder for what kgel keeps outside any workspace, and can make again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "kgel"


def parse_override(override: str) -> tuple[list[str], Any]:
    """The value is TOML if it can be read so, and otherwise text."""
    key, equals, text = override.partition("=")
    if not equals or not split_key(key):
        raise ProjectError(f"--set takes section.key=value, not {override!r}")
    try:
        return split_key(key), tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return split_key(key), text.strip()


def _is_deeper(value: Any, most: int) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return isinstance(items, list) and (not most or any(_is_deeper(i, most - 1) for i in items))


def split_key(key: str) -> list[str]:
    if key.count(".") >= DEEPEST:
        raise ProjectError(f"the key {key[:60]}... has over {DEEPEST} parts")
    return [quoted or bare for quoted, bare in _KEY_PART.findall(key.strip())]


def nested(key: list[str], value: Any) -> Any:
    return {key[0]: nested(key[1:], value)} if key else value


def merged(base: Any, over: Any) -> Any:
    """Tables are merged key by key. Anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}


def with_overrides(document: dict[str, Any], overrides: tuple[str, ...]) -> dict[str, Any]:
    for override in overrides:
        document = merged(document, nested(*parse_override(override)))
    return document
