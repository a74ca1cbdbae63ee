"""What Airflow tells kgel about one try of a task, and how that leads to a run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from kgel.airflow import last_good
from kgel.config.loading import freeze, load_alerts, load_project
from kgel.config.location import Location
from kgel.config.settings import Alerts
from kgel.config.validation import validate
from kgel.errors import USER_ERRORS
from kgel.pipeline.dags import Dag
from kgel.pipeline.runs.run import Run
from kgel.upgrades.format_2 import upgraded
from warehouse.store.workspace import Workspace


@dataclass(frozen=True)
class Call:
    """One try of one task."""

    deployment: Location
    """The project as Airflow was given it, with any `--set` of `kgel up` or `kgel airflow`."""
    dag: Dag
    run_id: str | None = None
    """For `start`, the run that triggered the DAG, if any. For the rest, what `start` gave."""
    stage: str = ""
    part: int | None = None
    """For a task that builds one part of the stage, its index."""
    is_trial: bool = False
    """Whether `airflow tasks test` made it. It then has a run of its own, and publishes nothing."""
    force: bool = False
    from_run: str | None = None
    """The run to take the DAG's inputs from. Left out, they are what is published."""
    overrides: Sequence[str] = ()
    """The DAG run's parameter `set`."""
    publish: bool = False
    """Whether to publish even if `overrides` make the run an experiment."""
    airflow_ids: dict[str, str] = field(default_factory=dict)
    """The `dag_id`, `dag_run_id` and `task_id`."""

    @property
    def location(self) -> Location:
        """The project with this DAG run's overrides."""
        return self.deployment.refined(Location(overrides=tuple(self.overrides)))

    @property
    def dag_run_ids(self) -> dict[str, str]:
        """The ids of the DAG run, without the task's."""
        return {name: value for name, value in self.airflow_ids.items() if name != "task_id"}

    def claim_workspace(self) -> tuple[Workspace, str]:
        """Return the workspace and the project's name: as last known, if the file is now wrong."""
        try:
            name = self.deployment.name
            return upgraded(Workspace.claim(self.location.root, name)), name
        except USER_ERRORS:
            if not (known := last_good.load(self.deployment)):
                raise
        # The last known name may itself be the mistake, so the workspace's own is not held to it.
        root = Path(known.workspace)
        exists = Workspace(root).exists
        workspace = Workspace.open(root) if exists else Workspace.claim(root, known.name)
        return upgraded(workspace), known.name

    def load_alerts(self) -> Alerts:
        """Return where alerts go; or, if that part of the file is wrong, where they last went."""
        try:
            return load_alerts(self.deployment)
        except USER_ERRORS:
            known = last_good.load(self.deployment)
            return validate(Alerts, known.alerts, None) if known else Alerts()

    @contextmanager
    def run(self, target: str | None = None) -> Iterator[Run]:
        """Yield the run that the task belongs to. A trial is its own, and first builds `target`."""
        if not self.is_trial:
            yield self._resume()
            return
        from kgel.pipeline.runs import make

        force = self.force and target == self.stage
        with make.trial(load_project(self.location), target, force, self.airflow_ids) as run:
            yield run

    def _resume(self) -> Run:
        live_settings: dict[str, Any] = {}
        with suppress(*USER_ERRORS):  # A run goes on with its frozen settings.
            live_settings = freeze(load_project(self.location))
        workspace, _ = self.claim_workspace()
        live_settings["alerts"] = asdict(self.load_alerts())
        return Run.resume(workspace, str(self.run_id), live_settings)
