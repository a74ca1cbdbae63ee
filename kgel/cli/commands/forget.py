"""`kgel forget`"""

from kgel.cli.commands.sql import as_shown
from kgel.stages.inbox.forgetting import forget
from kgel.upgrades.format_2 import upgraded
from warehouse.store.workspace import Workspace

MAX_LISTED = 10


def run_forget(workspace: Workspace, doc_ids: list[str]) -> None:
    """Forget the documents, and name any others that the user may have meant too."""
    namesakes = forget(upgraded(workspace), doc_ids)
    count = len(set(doc_ids))
    print(f"Forgot {count:,} document{'' if count == 1 else 's'}, with every version and link.")
    if namesakes:
        listed = as_shown(", ".join(namesakes[:MAX_LISTED]))
        print(f"Other documents came with the same id, and stay ({len(namesakes):,}): {listed}")
