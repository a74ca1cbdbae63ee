"""Keep passwords, the crawler's contact and the alerts' addresses out of all that is recorded.

A run freezes its settings with these masked. A task that needs one reads it from the project anew.
"""

import re
from typing import Any

MASK = "***"
"""What stands in a record in place of a secret."""
SECRETS = {
    "mapping": ("contact",),
    "wiki": ("contact",),
    "wikidata": ("contact",),
    "alerts": ("webhook", "command"),
}
"""By table, the settings that are secret as a whole. An alert's address may hold a token."""
_CREDENTIALS = re.compile(r"://(?:[^/\s:]*:(?!\d+/)\S*|[^/\s]*)@")
"""`://user:password@` or `://token@`. A password may hold a slash, so a port is told by digits."""


def masked_text(text: str) -> str:
    """Return the text with the credentials of each URL masked."""
    return _CREDENTIALS.sub(f"://{MASK}@", text)


def masked_urls(value: Any) -> Any:
    """Return a copy of JSON data with the credentials of every URL masked."""
    if isinstance(value, dict):
        return {key: masked_urls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_urls(item) for item in value]
    if isinstance(value, str):
        # A value that is one URL ends where it does, so its password may even hold a space.
        is_url = value.lower().startswith(("http://", "https://"))
        spaceless = masked_text(value.replace(" ", "%20"))
        return spaceless if is_url and MASK in spaceless else masked_text(value)
    return value


def masked(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of a project's frozen settings with every secret masked."""
    copy = masked_urls(settings)
    for name, keys in SECRETS.items():
        table = copy.get(name) or {}
        for key in filter(table.get, keys):
            table[key] = [MASK] if isinstance(table[key], list) else MASK
    return dict(copy)


def unmasked(frozen: Any, live: Any) -> Any:
    """Return frozen settings, with each masked value taken from the settings as they are now."""
    if isinstance(frozen, dict):
        live_table = live if isinstance(live, dict) else {}
        return {key: unmasked(item, live_table.get(key)) for key, item in frozen.items()}
    is_secret = frozen in (MASK, [MASK])
    is_the_same_url = isinstance(live, str) and masked_urls(live) == frozen
    return live if is_secret or is_the_same_url else frozen
