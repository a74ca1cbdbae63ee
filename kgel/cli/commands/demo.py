"""`kgel demo`: run the sample project through the real DAGs."""

import logging
import os
import shlex
import sys
from pathlib import Path

from kgel.cli.commands.airflow import run_logged, set_up
from kgel.cli.commands.init import SAMPLE
from kgel.cli.commands.results import print_results
from kgel.config.location import Location
from kgel.opening import open_workspace

log = logging.getLogger("kgel")
QUERY = (
    "SELECT context, wrong_entity AS prior, gold AS kgel FROM disagreements "
    "WHERE right_model = 'kgel' AND wrong_model = 'prior' LIMIT 5"
)
"""The query that the demo suggests at its end."""


def run_demo(options: Location) -> None:
    """Run the DAGs in the workspace that the options name, and say where the results are."""
    root = options.workspace or Path("demo-workspace")
    location = Location(SAMPLE / "kgel.toml", root, options.overrides)
    os.environ.pop("KGEL_AIRFLOW_DATABASE", None)  # The demo stays out of a real database.
    environment = set_up(location)
    log_file = Path(environment["AIRFLOW_HOME"]) / "demo.log"
    log.info("running the DAGs on the sample project; Airflow's log is %s", log_file)
    run_logged([sys.executable, "-P", "-m", "dags.in_order"], environment, log_file)

    workspace = open_workspace(location)
    print_results(workspace)
    command = os.environ.get("KGEL_COMMAND", "kgel")
    print(f"\nThe report is {max(workspace.reports.glob('*.html'))}")
    print(f"The warehouse is {workspace.database}. To see what the prior got wrong:\n")
    print(f'  {command} sql --workspace {shlex.quote(str(root))} "{QUERY}"')
