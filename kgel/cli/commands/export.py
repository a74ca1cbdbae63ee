"""`kgel export model`, `warehouse` and `dags`"""

import re
import shutil
import stat
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from kgel.cli.commands.outputs import filling
from kgel.config.location import Location
from kgel.errors import ProjectError
from kgel.model_lookup import model_folder
from kgel.progress import progress
from warehouse.store.artifacts import MANIFEST
from warehouse.store.files import replacing, write_text
from warehouse.store.permissions import file_mode
from warehouse.store.workspace import Workspace

DAG_FILE = """\
from kgel_factory import project_dags  # Airflow reads only files that name it and a DAG.

globals().update(project_dags({file!r}, {arguments}))
"""


def model(location: Location, name: str | None, out: Path) -> None:
    from modelling.model_files import CARD, FACTS, WEIGHTS

    source = model_folder(location, name)
    with filling(out, ("*.parquet", CARD, WEIGHTS, FACTS)) as draft:
        for file in source.glob("[!.]*"):
            if file.name != MANIFEST:
                shutil.copyfile(file, draft / file.name)
    print(f"Wrote the model to {out}")


def warehouse(workspace: Workspace, out: Path) -> None:
    """An earlier export is not replaced, since an analyst may have added tables to it."""
    from warehouse.catalog.export import export
    from warehouse.catalog.history import History

    if out.exists() or out.is_symlink() or Path(f"{out}.wal").exists():
        raise ProjectError(f"{out} or its .wal exists, and is left as it is: choose another --out")
    with replacing(out) as draft, progress("export") as report:
        export(History(workspace), draft, report)
        draft.chmod(file_mode(workspace.root) | stat.S_IWUSR)
    print(f"Wrote the warehouse to {out}: {out.stat().st_size / 1e6:,.1f} MB")


def dags(location: Location, out: Path) -> None:
    """The factory is written anew, and the project's DAG file only if it is not there."""
    from kgel.config.loading import load_project

    if location.overrides:
        raise ProjectError("a DAG file takes no --set: change the project's file")
    prefix = re.sub(r"\W+", "_", load_project(location).name).strip("_") or "kgel"
    given = {"prefix": prefix, "python": sys.executable}
    given |= {"workspace": str(location.root)} if location.workspace else {}
    arguments = ", ".join(f"{name}={value!r}" for name, value in given.items())
    with filling(out, ["kgel_factory.py"]) as draft:
        write_text(draft / "kgel_factory.py", files("dags").joinpath("factory.py").read_text())
    file = out / f"{prefix}_dags.py"
    with suppress(FileExistsError), file.open("x", encoding="utf-8") as stream:
        stream.write(DAG_FILE.format(file=str(location.file), arguments=arguments))
    print(f"Wrote kgel_factory.py beside {file}")
