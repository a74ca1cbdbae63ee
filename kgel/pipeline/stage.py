"""How a stage is declared, and how stages depend on one another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from kgel import stages
from kgel.errors import ProjectError
from warehouse.schema.declaration import Table

Dag = Literal["graph", "embeddings", "linking", "short_text", "annotate"]
Inputs = Mapping[str, str | list[str] | None]


@cache
def _stage_modules() -> dict[str, str]:
    """Return the modules in the folders of `kgel.stages`, by their file's name."""
    files = Path(stages.__file__).parent.glob("*/*.py")
    return {file.stem: f"{stages.__name__}.{file.parent.name}.{file.stem}" for file in files}


@dataclass(frozen=True)
class Stage:
    """A call of `kgel.stages.<kind>.build(job, **inputs, **settings)`, which makes one artifact."""

    kind: str
    name: str
    dag: Dag
    doc: str
    inputs: Inputs = field(default_factory=dict)
    """For each argument, the stage or stages whose artifacts it takes."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    views: tuple[Table, ...] = ()
    """The tables of its artifact that analysts see."""
    checked: tuple[Table, ...] = ()
    """Other tables of its artifact that a check reads."""
    dataset: str | None = None
    """The corpus that it is about, if it is about one."""
    model: str | None = None
    """The model that it is about, if it is about one."""
    seed: int | None = None
    """Which of that model's seeds."""
    components: tuple[str, ...] = ()
    """Each class that it loads by name, as `module:Class`: a linker, say. Its key covers them."""
    refresh_days: float | None = None
    """For a live source, how long an artifact stays good."""
    has_parts: bool = False
    """Whether its module's `parts` lists files that are each read by themselves."""
    is_cached: bool = True
    """False if it works on what no key can hold, such as the inbox. It then runs every time."""
    uses_gpu: bool = False
    is_test: bool = False
    """Whether it holds a test set's labels, which must never decide on a model."""

    @property
    def module(self) -> str:
        """The module that builds this kind of stage."""
        return _stage_modules()[self.kind]

    @property
    def upstream(self) -> list[str]:
        lists = (
            [value] if isinstance(value, str) else value or [] for value in self.inputs.values()
        )
        return list(dict.fromkeys(name for names in lists for name in names))

    def arguments(self, found: Mapping[str, Any]) -> dict[str, Any]:
        """`inputs`, with each stage's name replaced by what `found` has for it."""

        def replaced(names: str | list[str] | None) -> Any:
            return (
                [found[name] for name in names]
                if isinstance(names, list)
                else names and found[names]
            )

        return {argument: replaced(names) for argument, names in self.inputs.items()}


class Plan:
    """A project's stages, each after those that it reads."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages: dict[str, Stage] = {}
        for stage in stages:
            if self.stages.setdefault(stage.name, stage) is not stage:
                raise ProjectError(f"two stages would be named {stage.name}: rename a model")

    def __iter__(self) -> Iterator[Stage]:
        return iter(self.stages.values())

    @property
    def dags(self) -> list[Dag]:
        return list(dict.fromkeys(stage.dag for stage in self))

    def onward(self, dag: Dag) -> list[Dag]:
        """A DAG and those that follow from it. Annotating has a schedule of its own."""
        chain = [name for name in self.dags if (name == "annotate") == (dag == "annotate")]
        return chain[chain.index(dag) :]

    def of_dag(self, dag: Dag) -> list[Stage]:
        return [stage for stage in self if stage.dag == dag]

    def select(self, target: str | None) -> list[Stage]:
        """A stage by name; or all of a kind, a DAG or a model; or everything but annotating."""
        if target in self.stages:
            return [self.stages[target]]
        if target is None:
            return [stage for stage in self if stage.dag != "annotate"]
        chosen = [stage for stage in self if target in (stage.kind, stage.dag, stage.model)]
        if not chosen:
            raise ProjectError(f"there is no stage {target!r}; there are {', '.join(self.stages)}")
        return chosen

    def needed_for(self, target: str | None) -> list[Stage]:
        """What `select` gives, and everything before it."""
        needed = {stage.name for stage in self.select(target)}
        for stage in reversed(self.stages.values()):
            if stage.name in needed:
                needed.update(stage.upstream)
        return [stage for stage in self if stage.name in needed]
