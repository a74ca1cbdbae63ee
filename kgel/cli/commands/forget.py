"""`kgel forget`: erase documents of the inbox."""

from kgel.cli.tables import escape_controls
from kgel.stages.inbox.forgetting import MAX_LISTED, forget
from kgel.upgrades.format_2 import upgraded
from warehouse.store.workspace import Workspace


def run_forget(workspace: Workspace, doc_ids: list[str]) -> None:
    """Forget the documents, and name any others that the user may have meant too."""
    namesakes = forget(upgraded(workspace), doc_ids)
    count = len(set(doc_ids))
    print(f"Forgot {count:,} document{'' if count == 1 else 's'}, with every version and link.")
    if namesakes:
        listed = escape_controls(", ".join(namesakes[:MAX_LISTED]))
        print(f"Other documents came with the same id, and stay ({len(namesakes):,}): {listed}")
