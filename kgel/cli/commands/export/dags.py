"""`kgel export dags`: write the files that run a project in an Airflow of the user's."""

import re
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from kgel.cli.commands.outputs import replacing_files
from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.errors import ProjectError
from warehouse.store.files import write_text

FACTORY = "kgel_factory.py"
DAG_FILE = """\
from kgel_factory import project_dags  # Airflow reads only files that name it and a DAG.

globals().update(project_dags({file!r}, {arguments}))
"""


def export_dags(location: Location, out: Path) -> None:
    """Write the DAG factory anew, and the project's DAG file unless it is there already."""
    if location.overrides:
        raise ProjectError("a DAG file takes no --set: change the project's file")
    prefix = re.sub(r"\W+", "_", load_project(location).name).strip("_") or "kgel"
    options = {"prefix": prefix, "python": sys.executable}
    if location.workspace:
        options["workspace"] = str(location.root)
    arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())

    with replacing_files(out, [FACTORY]) as draft:
        write_text(draft / FACTORY, files("dags").joinpath("factory.py").read_text())
    file = out / f"{prefix}_dags.py"
    with suppress(FileExistsError), file.open("x", encoding="utf-8") as stream:
        stream.write(DAG_FILE.format(file=str(location.file), arguments=arguments))
    print(f"Wrote {FACTORY} beside {file}")
