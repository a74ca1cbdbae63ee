"""Bring a model of a released format up to date, in memory. Its files stay as they are.

Nothing here may import a linker: what a released format holds is fixed, and is spelt out here.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kgel_common.errors import ModelError
from modelling.data.weights import Weights, joined, split
from modelling.mentions.cues import tagged_value
from modelling.mentions.lexicon import CUE_COUNTS, cue_rows, summed
from modelling.text.layout import case_of
from modelling.text.normaliser import normalise

FORMAT = 3
FIRST_RELEASED_FORMAT = 2

# Format 2 saved the networks of `best` as whole matrices. Their rows and columns had these orders.
_FEATURES = (
    *("prior.log", "prior.share", "prior.rank", "prior.first"),
    *("name.whole", "name.short", "name.covered", "name.covering"),
    "kind.fit",
    *("title.found", "title.whole", "title.missing", "title.near"),
    *("description.found", "description.near", "description.like_text"),
    *("graph.any", "graph.specific", "graph.rare"),
    *("graph.possible", "graph.adjacent", "graph.unknown"),
    "transe.adjacent",
    *("coreference.same", "coreference.longer", "coreference.prior", "coreference.again"),
    *("coherence.terms", "coherence.beside", "coherence.title"),
    "transe.block",
    "coherence.description",
)
_GATE_INPUTS = (
    "top_prior",
    "mention_terms",
    "upper_case",
    "other_names",
    "informative_prior",
    "text_length",
    "graph_support",
    "graph_coverage",
    "graph_density",
)
_NIL_INPUTS = ("top_posterior", "candidate_count", "name_match", "any_name_match")

_PART_OF_A_NAME = " \u2026"
"""Format 2 counted a word beside another capitalised one apart, under a name that ends so."""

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
    if card["config"]["kind"] == "best":
        weights = _best_by_name(weights, card["config"]["without"])
    return card, weights


def _best_by_name(weights: Weights, without: Collection[str]) -> Weights:
    """Return the weights of a `best` model of format 2, each under its input's or output's name."""
    features = [name for name in _FEATURES if name.partition(".")[0] not in without]
    if "description" in without and "coherence" not in without:
        features.remove("coherence.description")

    networks = {}
    for name, network in split(weights).items():
        if name == "kind":
            networks["entity_type"] = {
                "hidden_weight": network["first"],
                "hidden_bias": network["first_bias"],
                "output_weight": network["second"],
                "output_bias": network["second_bias"],
            }
        elif name == "nil":
            networks[name] = _by_name(network, [*_GATE_INPUTS, *features, *_NIL_INPUTS], ["nil"])
        else:  # The gating network of a round.
            networks[name] = _by_name(network, _GATE_INPUTS, features)
    return joined(networks)


def _by_name(network: Weights, inputs: Sequence[str], outputs: Sequence[str]) -> Weights:
    """Return a network of format 2 as an array for each of its inputs and outputs."""
    output_weights = np.ascontiguousarray(network["second"].T)
    by_name = {
        "hidden_weight": dict(zip(inputs, network["first"], strict=True)),
        "output_weight": dict(zip(outputs, output_weights, strict=True)),
        "output_bias": dict(zip(outputs, network["second_bias"][:, None], strict=True)),
    }
    return joined(by_name) | {"hidden_bias": network["first_bias"]}


def upgrade_tables(files: dict[str, Path]) -> dict[str, Path | pa.Table]:
    """Return a model's tables as the present format has them.

    Format 2 had no tables of the detector's. Its link probabilities were in `usage`, by spelling.
    """
    if "usage" not in files or "found" not in pq.read_schema(files["usage"]).names:
        return dict(files)
    usage = pq.read_table(files["usage"], columns=["name", "found", "marked"]).to_pydict()
    counts = {name: row for name, *row in zip(*usage.values(), strict=True)}
    # The empty name had the totals, by which those of a wiki, which links few names, were scaled.
    all_found, all_marked = counts.pop("", (0, 0))
    scale = (all_found + 1) / (all_marked + 1)
    names = [name for name in counts if not name.endswith(_PART_OF_A_NAME)]
    found, marked = np.array([counts[name] for name in names]).reshape(-1, 2).T
    marked = np.minimum(scale * marked, found)

    keys = normalise(names)
    in_case = [tagged_value(key, case_of(name)) for key, name in zip(keys, names, strict=True)]
    rows = [cue_rows("name", keys, found, marked), cue_rows("name_in_case", in_case, found, marked)]
    return {**files, "detector_cues": summed(rows, ["cue", "value"], CUE_COUNTS)}
