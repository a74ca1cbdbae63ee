"""What mention detectors, candidate generators and linkers have in common.

Each is a class with a frozen dataclass of settings. A registry gives each `kind` of kgel.toml its
settings class, and that names the class that does the work. Both are named by strings, so that
reading a project imports only settings, and linking imports only what the model uses.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from kgel_common.errors import ModelError

type Registry = Mapping[str, str]
"""By kind, its settings class as `module:Class`."""
type PretrainedModel = str | Path
"""The type of a setting that names a Hugging Face model, or a folder with one."""
STRICT_SETTINGS = {"extra": "forbid", "allow_inf_nan": False}
"""How pydantic is to read settings: an unknown key is an error, and so is an infinite number."""


@dataclass(frozen=True)
class ComponentConfig:
    """The settings of one component. Each field is a key of its table in kgel.toml."""

    __pydantic_config__ = STRICT_SETTINGS

    implementation: ClassVar[str]
    """The class that takes these settings, as `module:Class`."""
    predicts_on_gpu: ClassVar[bool] = False
    """Whether a GPU links so much faster with it that the stages which do so need one."""

    kind: str = ""

    def __post_init__(self) -> None:
        """Refuse bad settings, by `kgel_common.errors.require`. By default there are none."""

    @property
    def classes(self) -> tuple[str, ...]:
        """This class and its implementation, by name: the code that a stage's key must cover."""
        return f"{type(self).__module__}:{type(self).__qualname__}", self.implementation

    def create(self, *arguments: Any) -> Any:
        """Import the implementation, and make one from these settings and the `arguments`."""
        return resolve_name(self.implementation)(self, *arguments)


def config_class(registry: Registry, kind: str) -> Any:
    """Import and return the settings class of a kind."""
    if kind not in registry:
        raise ModelError(f"this kgel lacks the kind {kind!r}, and has only {', '.join(registry)}")
    return resolve_name(registry[kind])
