"""Tell whether a document of the inbox is new, a new version of a stored one, or the same again.

A document is known by its `id`, its file and a fingerprint of its content. The rules that compare
these with the store's are in `identity.sql`.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warehouse.schema.declaration import Row
from warehouse.sql import Connection

SUFFIX_LENGTH = 10
"""The hex digits after the `~` that sets a document apart from another with its `doc_id`."""
MAX_EDITED_SHARE = 0.5
"""If a file gives new content to more of its ids than this, and to several, they are row numbers.

Its changed documents are then other documents, and not new versions.
"""
_OWN_COLUMNS = ("id", "text", "mentions")
"""The fields of a document that the store has columns for. The others go into `extra`."""


@dataclass
class FileVersions:
    """Turns the documents of one file, in their order, into rows of VERSIONS."""

    file: str
    _occurrences: Counter[str] = field(default_factory=Counter)

    def add(
        self, fields: Mapping[str, Any], id_text: str, text: str, line: int, is_plain_text: bool
    ) -> Row:
        """Return the next document's row, short of its `entry` and of when it was read.

        `fields` is the document as it was given, and `id_text` is its `id` as a string. The row's
        `doc_id` is the one that it gets if no other document has that.
        """
        has_id = not is_plain_text and fields.get("id") is not None and id_text.strip()
        given_id = id_text if has_id else None
        extra = {key: value for key, value in fields.items() if key not in _OWN_COLUMNS}
        mentions = fields.get("mentions")
        if is_plain_text:
            doc_id = self.file
            content = text  # So that SQL can tell whether a longer text begins with it.
        else:
            doc_id = given_id or f"{self.file}:{line}"
            content = json.dumps([given_id, text, extra, mentions], sort_keys=True)
        fingerprint = hashlib.sha256(content.encode()).hexdigest()
        self._occurrences[fingerprint] += 1
        return {
            "doc_id": doc_id,
            "id": given_id,
            "file": self.file,
            "line": line,
            "fingerprint": fingerprint,
            "occurrence": self._occurrences[fingerprint],
            "characters": len(text),
            "text": text,
            "extra": json.dumps(extra, ensure_ascii=False),
            "mentions": None if mentions is None else json.dumps(mentions),
        }


def identify(db: Connection, global_ids: bool) -> None:
    """Run `identity.sql`, whose opening comment lists the tables that it reads and creates."""
    rules = Path(__file__).with_suffix(".sql").read_text()
    db.execute(
        rules.format(
            global_ids=global_ids, suffix_length=SUFFIX_LENGTH, max_edited_share=MAX_EDITED_SHARE
        )
    )
