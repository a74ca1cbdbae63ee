"""`kgel demo`"""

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


def run_demo(given: Location) -> None:
    root = given.workspace or Path("demo-workspace")
    location = Location(SAMPLE / "kgel.toml", root, given.overrides)
    os.environ.pop("KGEL_AIRFLOW_DATABASE", None)
    environment = set_up(location)
    for_log = Path(environment["AIRFLOW_HOME"]) / "demo.log"
    log.info("running the DAGs on the sample project; Airflow's log is %s", for_log)
    run_logged([sys.executable, "-P", "-m", "dags.in_order"], environment, for_log)

    workspace = open_workspace(location)
    print_results(workspace)
    command = os.environ.get("KGEL_COMMAND", "kgel")
    print(f"\nThe report is {max(workspace.reports.glob('*.html'))}")
    print(f"The warehouse is {workspace.database}. To see what the prior got wrong:\n")
    print(f'  {command} sql --workspace {shlex.quote(str(root))} "{QUERY}"')
