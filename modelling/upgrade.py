"""Bring a model of a released format up to date, in memory. Its files stay as they are.

Nothing here may import a linker: what a released format holds is fixed, and is spelt out here.
"""

from typing import Any

from kgel_common.errors import ModelError
from modelling.training.weights import Weights

FORMAT = 3
FIRST_RELEASED_FORMAT = 2

Json = dict[str, Any]


def upgrade(card: Json, weights: Weights) -> tuple[Json, Weights]:
    """Return a model's card and weights as the present format has them. `weights` may be empty."""
    if card["format"] > FORMAT:
        raise ModelError(f"it has model format {card['format']}: upgrade kgel to load it")
    if card["format"] < FIRST_RELEASED_FORMAT:
        raise ModelError(f"it has model format {card['format']}: build it again")
    if card["format"] == FORMAT:
        return card, weights

    by_aliases = {"kind": "aliases"}
    card = card | {"format": FORMAT, "mentions": by_aliases, "candidates": by_aliases}
    if card["config"]["kind"] == "prior":  # Format 2 gave it all the settings of `kgel`, unused.
        card["config"] = {"kind": "prior"}
    return card, weights
