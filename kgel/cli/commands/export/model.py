"""`kgel export model`: copy a packaged model out of the workspace."""

import shutil
from pathlib import Path

from kgel.cli.commands.outputs import replacing_files
from kgel.config.location import Location
from kgel.model_lookup import model_folder
from modelling.model_files import CARD, METADATA, WEIGHTS
from warehouse.store.artifacts import MANIFEST


def export_model(location: Location, name: str | None, out: Path) -> None:
    """Copy the named model, or else the default, into the folder `out`."""
    source = model_folder(location, name)
    with replacing_files(out, ("*.parquet", CARD, WEIGHTS, METADATA)) as draft:
        for file in source.glob("[!.]*"):
            if file.name != MANIFEST:
                shutil.copyfile(file, draft / file.name)
    print(f"Wrote the model to {out}")
