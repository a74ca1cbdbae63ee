"""The fingerprint of a stage's code: a hash of the definitions that the stage can reach.

It changes when the stage could behave differently, and not when code is only commented,
reformatted, reordered or moved. Nothing is imported to compute it. The steps are:

    source       read the files of the first-party packages
    definitions  find each module's functions, classes and constants, and resolve names to them
    canonical    write one definition in a form that holds only what it does
    reach        follow references from the stage's entry points, and hash what is found
    disk_cache   keep the hash on disk until any file changes

Code that is found in some other way than by name, such as `getattr` with a computed name, is not
seen. `tests/kgel/test_cache_keys.py` builds stages under a tracer, and fails if one runs any.
Two more things are not seen: a library's version, and a module that is imported only for what
importing it does.
"""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any

from kgel.pipeline.fingerprint.definitions import Codebase
from kgel.pipeline.fingerprint.disk_cache import cached_on_disk
from kgel.pipeline.fingerprint.reach import EntryPoints, Reach
from kgel.pipeline.fingerprint.source import is_first_party, read_source
from kgel.pipeline.stage import Stage

HANDED_TO_EVERY_STAGE = (
    "kgel.stages.job:Job",
    "warehouse.store.artifacts:Artifact",
    "warehouse.store.artifacts:Draft",
    "etl.io.read_log:ReadLog",
)
"""The classes of the objects that a stage uses but does not make, apart from its settings."""


def code_fingerprint(stage: Stage) -> str:
    """Return the hash of the installed code that a stage can reach."""
    return _fingerprint(entry_points(stage))


def entry_points(stage: Stage) -> EntryPoints:
    """Return the names that the search for a stage's code starts from."""
    settings_classes = dict.fromkeys(_classes_in(stage.settings))
    return EntryPoints(
        functions=(f"{stage.module}:build", f"{stage.module}:parts"),
        components=stage.components,
        handed=(*HANDED_TO_EVERY_STAGE, *settings_classes),
    )


def _classes_in(setting: Any) -> Iterator[str]:
    """Yield the first-party classes of a setting and of all that it holds, with their bases."""
    for cls in type(setting).__mro__:
        if is_first_party(cls.__module__):
            yield f"{cls.__module__}:{cls.__qualname__}"
    if is_dataclass(setting):
        setting = vars(setting)
    if isinstance(setting, Mapping):
        setting = list(setting.values())
    if isinstance(setting, list | tuple):
        for item in setting:
            yield from _classes_in(item)


@cache
def _installed_code() -> Codebase:
    return Codebase(read_source())


@cache
def _fingerprint(entries: EntryPoints) -> str:
    codebase = _installed_code()
    return cached_on_disk(
        repr(entries), codebase.source.digest, lambda: Reach(codebase, entries).fingerprint()
    )
