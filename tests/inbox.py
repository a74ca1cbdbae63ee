"""Fill an inbox and read what became of it, as an operator would."""

import json
import shutil
from dataclasses import dataclass

import pyarrow.parquet as pq

from tests.projects import Project


@dataclass
class Inbox:
    """The inbox of a project. A file's `name` is its path within that folder."""

    project: Project

    @classmethod
    def of_sample(cls, folder, models=("prior",)):
        """Write the sample project into `folder`, with an empty inbox."""
        project = Project.sample(folder, models)
        project.append("kgel.toml", '\n[annotate]\ninbox = "inbox"\n')
        (folder / "inbox").mkdir()
        return cls(project)

    def copy_to(self, folder):
        """Return the inbox of a copy of the project and its workspace."""
        shutil.copytree(self.project.folder, folder, symlinks=True)
        return Inbox(Project(folder / "kgel.toml", changes=self.project.changes))

    def path(self, name):
        """Return the path of a file in the inbox."""
        return self.project.folder / "inbox" / name

    def drop(self, name, *documents, mode="w"):
        """Write a file: each string as it is, and anything else as a line of JSON."""
        self.path(name).parent.mkdir(exist_ok=True)
        with self.path(name).open(mode) as file:
            for document in documents:
                file.write(document if isinstance(document, str) else json.dumps(document) + "\n")

    def move(self, name, new_name):
        """Move a file within the inbox."""
        self.path(new_name).parent.mkdir(exist_ok=True)
        self.path(name).rename(self.path(new_name))

    def annotate(self, *changes, force=False):
        """Run the inbox's stage, and return the texts that the view shows afterwards."""
        self.project.build(*changes, target="annotate", force=force)
        return self.texts()

    def texts(self):
        """Return the linked documents' texts, sorted, and check that no `doc_id` is shared."""
        rows = self.project.sql("SELECT text, doc_id FROM linked_documents ORDER BY text")
        assert len({doc_id for _, doc_id in rows}) == len(rows)
        return [text for text, _ in rows]

    def links(self):
        """Return the `doc_id` and entity of each link, sorted."""
        return self.project.sql("SELECT doc_id, entity FROM links ORDER BY ALL")


def files_holding(folder, text):
    """Return the files with the text in their bytes, or in any cell if they are Parquet."""

    def holds(file):
        if file.suffix == ".parquet":
            return text in str(pq.ParquetFile(file).read().to_pylist())
        return text.encode() in file.read_bytes()

    return [file for file in folder.rglob("*") if file.is_file() and holds(file)]
