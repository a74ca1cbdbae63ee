"""A workspace's layout, and the file that says whose it is."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from warehouse.errors import WorkspaceError
from warehouse.store.files import read_json, write_json

FORMAT = 2
"""The format that this release writes. Format 1 kept the inbox's documents in artifacts."""
_MARKER = "workspace.json"
"""The file that makes a folder a workspace. It holds the format and the project's name."""


@dataclass(frozen=True)
class Workspace:
    """The folder that holds all that kgel makes for one project, and the paths within it."""

    root: Path

    @classmethod
    def open(cls, root: Path, project: str | None = None) -> Workspace:
        """Open an existing workspace. If `project` is given, it must belong to that one."""
        root = root.resolve()
        if not (root / _MARKER).exists():
            raise WorkspaceError(f"{root} is not a workspace yet: run `kgel build` first")
        marker = read_json(root / _MARKER)
        if marker["format"] > FORMAT:
            raise WorkspaceError(
                f"{root} has workspace format {marker['format']}, and this kgel reads up to "
                f"format {FORMAT}: upgrade kgel"
            )
        if project not in (None, marker["project"]):
            raise WorkspaceError(
                f"{root} belongs to the project {marker['project']!r}, not to {project!r}: "
                "give each project its own workspace"
            )
        return cls(root)

    @classmethod
    def claim(cls, root: Path, project: str) -> Workspace:
        """Open the project's workspace, and make it if need be. A folder in use is refused."""
        if not (root / _MARKER).exists():
            _create(root, project)
        return cls.open(root, project)

    @property
    def exists(self) -> bool:
        """Whether the folder is a workspace yet."""
        return (self.root / _MARKER).exists()

    @property
    def format(self) -> int:
        """The format that it has on disk, which is lower than FORMAT until it is upgraded."""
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
        """Return the lock to hold while an artifact is put in place, claimed or pruned."""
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
        """The checkpoints, drafts and crawl state of stages at work."""
        return self.root / "work"

    @property
    def runs(self) -> Path:
        """The journal: a folder of records for each run."""
        return self.root / "runs"

    @property
    def catalogs(self) -> Path:
        """A folder for the newest catalog, and for each older one that may still be open."""
        return self.root / "catalog"

    @property
    def database(self) -> Path:
        """The link to the newest catalog, which analysts open."""
        return self.root / "warehouse.duckdb"

    @property
    def recorded_root(self) -> Path:
        """The file that says where the workspace lay when the catalog was built."""
        return self.catalogs / "place"

    @property
    def has_moved(self) -> bool:
        """Whether its catalog may have been built in another place, and so read the wrong files."""
        recorded = self.recorded_root.read_bytes() if self.recorded_root.exists() else None
        return self.database.exists() and recorded != bytes(self.root)

    @property
    def hashes(self) -> Path:
        """The cache of large files' hashes."""
        return self.root / "hashes.sqlite"

    @property
    def reports(self) -> Path:
        """An HTML page for each run that was reported on."""
        return self.root / "reports"

    def rejects(self, key: str) -> Path:
        """Return the file of the rows that the stage with this key rejected."""
        return self.keys / f"{key}.rejects.parquet"


def _create(root: Path, project: str) -> None:
    """Make an empty or missing folder a workspace, unless another process does so first."""
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".claim.lock"):
        if (root / _MARKER).exists():
            return
        if any(not path.name.startswith(".") for path in root.iterdir()):
            raise WorkspaceError(
                f"{root} has other files in it: a new workspace needs an empty folder"
            )
        write_json(root / _MARKER, {"format": FORMAT, "project": project})
