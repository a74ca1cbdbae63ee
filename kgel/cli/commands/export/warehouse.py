"""`kgel export warehouse`: write the warehouse as one DuckDB file."""

import stat
from pathlib import Path

from kgel.cli.tables import megabytes
from kgel.errors import ProjectError
from kgel.progress import progress
from warehouse.catalog.export import export
from warehouse.catalog.history import History
from warehouse.store.files import replacing
from warehouse.store.permissions import file_mode
from warehouse.store.workspace import Workspace


def export_warehouse(workspace: Workspace, out: Path) -> None:
    """Write the new file `out`. An earlier export stays, since an analyst may have added to it."""
    if out.exists() or out.is_symlink() or Path(f"{out}.wal").exists():
        raise ProjectError(f"{out} or its .wal exists, and is left as it is: choose another --out")
    with replacing(out) as draft, progress("export") as report:
        export(History(workspace), draft, report)
        draft.chmod(file_mode(workspace.root) | stat.S_IWUSR)
    print(f"Wrote the warehouse to {out}: {megabytes(out.stat().st_size):,} MB")
