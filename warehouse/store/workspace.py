"""A workspace's layout, and the file that says whose it is."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from warehouse.errors import WorkspaceError
from warehouse.store.files import read_json, write_json

FORMAT = 2
_MARKER = "workspace.json"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path, project: str | None = None) -> "Workspace":
        """An existing workspace. With `project`, only if it belongs to that one."""
        root = root.resolve()
        if not (root / _MARKER).exists():
            raise WorkspaceError(f"{root} is not a workspace yet: run `kgel build` first")
        facts = read_json(root / _MARKER)
        if facts["format"] > FORMAT:
            raise WorkspaceError(
                f"{root} has workspace format {facts['format']}, and this kgel reads up to "
                f"format {FORMAT}: upgrade kgel"
            )
        if project not in (None, facts["project"]):
            raise WorkspaceError(
                f"{root} belongs to the project {facts['project']!r}, not to {project!r}: "
                "give each project its own workspace"
            )
        return cls(root)

    @classmethod
    def claim(cls, root: Path, project: str) -> "Workspace":
        """The project's workspace, made if need be. A folder of other files is refused."""
        if not (root / _MARKER).exists():
            root.mkdir(parents=True, exist_ok=True)
            with FileLock(root / ".claim.lock"):
                if not (root / _MARKER).exists():
                    if any(not path.name.startswith(".") for path in root.iterdir()):
                        raise WorkspaceError(
                            f"{root} has other files in it: a new workspace needs an empty folder"
                        )
                    write_json(root / _MARKER, {"format": FORMAT, "project": project})
        return cls.open(root, project)

    @property
    def exists(self) -> bool:
        return (self.root / _MARKER).exists()

    @property
    def format(self) -> int:
        """The format that it has now. `kgel.upgrades.format_2` brings it to FORMAT."""
        return int(read_json(self.root / _MARKER)["format"])

    def mark_upgraded(self) -> None:
        """Record that it has this release's format."""
        write_json(self.root / _MARKER, read_json(self.root / _MARKER) | {"format": FORMAT})

    @property
    def documents(self) -> Path:
        """The inbox's documents and their links, which nothing could rebuild."""
        return self.root / "documents"

    @property
    def artifacts(self) -> Path:
        """A folder for each artifact, named by its content."""
        return self.root / "artifacts"

    def storing(self) -> FileLock:
        """Held while an artifact is put in place, claimed for a stage, or pruned."""
        return FileLock(self.artifacts / ".lock")

    @property
    def summaries(self) -> Path:
        """The scores and settings that are left of pruned artifacts, by artifact."""
        return self.root / "summaries"

    @property
    def keys(self) -> Path:
        """For each key, the artifact that it last gave and the rows that it rejected."""
        return self.root / "keys"

    @property
    def work(self) -> Path:
        """Checkpoints, drafts and crawl state."""
        return self.root / "work"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def catalogs(self) -> Path:
        return self.root / "catalog"

    @property
    def database(self) -> Path:
        """The link to the newest catalog, which analysts open."""
        return self.root / "warehouse.duckdb"

    @property
    def place(self) -> Path:
        """Says where the workspace lay when the catalog was built."""
        return self.catalogs / "place"

    @property
    def has_moved(self) -> bool:
        known = self.place.exists() and self.place.read_bytes()
        return self.database.exists() and known != bytes(self.root)

    @property
    def hashes(self) -> Path:
        return self.root / "hashes.sqlite"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def rejects(self, key: str) -> Path:
        return self.keys / f"{key}.rejects.parquet"
