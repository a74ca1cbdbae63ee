"""How a stage is declared, and how stages depend on one another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from kgel import stages
from kgel.errors import ProjectError
from kgel.pipeline.dags import DAGS, MAIN_CHAIN, Dag, TimeoutClass, chain_of
from warehouse.runs.events import StageInfo
from warehouse.schema.declaration import Table

Inputs = Mapping[str, str | list[str] | None]
"""For each argument of a stage's `build`, the stage or stages whose artifacts it takes."""


@cache
def _module_of(kind: str) -> str:
    """Return the one module, in the folders of `kgel.stages`, whose file has a kind's name."""
    files = list(Path(stages.__file__).parent.glob(f"*/{kind}.py"))
    if len(files) != 1:
        raise LookupError(
            f"{stages.__name__} has {len(files)} files named {kind}.py, and needs one"
        )
    return f"{stages.__name__}.{files[0].parent.name}.{kind}"


@dataclass(frozen=True)
class Stage:
    """A call of `build(job, **inputs, **settings)` in a stage module, which makes one artifact."""

    kind: str
    """The name of that module's file, in any folder of `kgel.stages`."""
    name: str
    """What users and Airflow call it. The other fields say what it is, so nothing parses this."""
    dag: Dag
    doc: str
    inputs: Inputs = field(default_factory=dict)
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
    timeout: TimeoutClass | None = None
    """Left out, `live` for a stage with `refresh_days`, and its DAG's for any other."""
    has_parts: bool = False
    """Whether its module's `parts` lists files that are each read by themselves."""
    is_cached: bool = True
    """False if it works on what no key can hold, such as the inbox. It then runs every time."""
    uses_gpu: bool = False
    """Whether it gets the project's `device`, and so the GPU's queue. Others get the CPU."""
    is_test: bool = False
    """Whether it holds a test set's labels, which must never decide on a model."""
    is_for_promotion: bool = False
    """Whether promotion adds it to a run. Its model may then be an earlier run's."""

    @property
    def module(self) -> str:
        """The module that builds this kind of stage."""
        return _module_of(self.kind)

    @property
    def upstream(self) -> list[str]:
        """The names of the stages that it reads, each once."""
        names: list[str] = []
        for value in self.inputs.values():
            names += [value] if isinstance(value, str) else value or []
        return list(dict.fromkeys(names))

    @property
    def timeout_class(self) -> TimeoutClass:
        """The setting in `[timeouts]` that limits one try of it."""
        if self.timeout:
            return self.timeout
        return "live" if self.refresh_days else DAGS[self.dag].timeout

    def arguments(self, by_stage: Mapping[str, Any]) -> dict[str, Any]:
        """Return `inputs`, with each stage's name replaced by its value in `by_stage`."""
        arguments: dict[str, Any] = {}
        for argument, names in self.inputs.items():
            if isinstance(names, list):
                arguments[argument] = [by_stage[name] for name in names]
            else:
                arguments[argument] = by_stage[names] if names else None
        return arguments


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
        """The DAGs that have a stage, in the order in which they run."""
        return list(dict.fromkeys(stage.dag for stage in self))

    def onward(self, dag: Dag) -> list[Dag]:
        """Return a DAG and those that follow it in its chain."""
        chain = [other for other in self.dags if other in chain_of(dag)]
        return chain[chain.index(dag) :]

    def of_dag(self, dag: Dag) -> list[Stage]:
        """Return the stages of one DAG."""
        return [stage for stage in self if stage.dag == dag]

    def find(
        self,
        kind: str | None = None,
        *,
        dataset: str | None = None,
        model: str | None = None,
        seed: int | None = None,
    ) -> list[Stage]:
        """Return the stages that match every argument that is given, a model's first seed first."""
        return [
            stage
            for stage in self
            if kind in (None, stage.kind)
            and dataset in (None, stage.dataset)
            and model in (None, stage.model)
            and seed in (None, stage.seed)
        ]

    def select(self, target: str | None) -> list[Stage]:
        """Return the stage that `target` names, or all those of a kind, a DAG or a model.

        With no target, return those of the main chain.
        """
        if target is None:
            return [stage for stage in self if DAGS[stage.dag].chain == MAIN_CHAIN]
        if target in self.stages:
            return [self.stages[target]]
        selected = [stage for stage in self if target in (stage.kind, stage.dag, stage.model)]
        if not selected:
            raise ProjectError(f"there is no stage {target!r}; there are {', '.join(self.stages)}")
        return selected

    def needed_for(self, target: str | None) -> list[Stage]:
        """Return what `select` does, and every stage upstream of it."""
        needed = {stage.name for stage in self.select(target)}
        for stage in reversed(self.stages.values()):
            if stage.name in needed:
                needed.update(stage.upstream)
        return [stage for stage in self if stage.name in needed]

    def describe(self, stage: Stage) -> StageInfo:
        """Return what a run records about a stage, so that no reader needs the plan."""
        return StageInfo(
            kind=stage.kind,
            dag=stage.dag,
            dataset=stage.dataset,
            model=stage.model,
            seed=stage.seed,
            model_label=self._model_label(stage),
            is_routine=DAGS[stage.dag].is_routine,
            is_for_promotion=stage.is_for_promotion,
        )

    def _model_label(self, stage: Stage) -> str | None:
        """Return what commands call the stage's model. Its first seed goes by the plain name."""
        if stage.seed is None or stage.seed == self.find(stage.kind, model=stage.model)[0].seed:
            return stage.model
        return f"{stage.model}_seed{stage.seed}"
