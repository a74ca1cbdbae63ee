"""The one place that names each input of the `best` linker's networks. The order does not matter.

Each entry names a function, as `module:function`, so that reading a project imports no numpy. The
function takes `(batch)`, and is computed once; or `(batch, posterior)`, and is computed again in
each round. The first sentence of its docstring is its row in docs/best.md.

Trained weights are saved under these names. To change what an input means, give it a new name.
"""

from collections.abc import Collection

from modelling.components import Registry

FEATURES: Registry = {
    "prior.log": "modelling.linkers.best.features.prior:log",
    "prior.share": "modelling.linkers.best.features.prior:share",
    "prior.rank": "modelling.linkers.best.features.prior:rank",
    "prior.first": "modelling.linkers.best.features.prior:first",
    "prior.popularity": "modelling.linkers.best.features.prior:popularity",
    "name.whole": "modelling.linkers.best.features.name:whole",
    "name.short": "modelling.linkers.best.features.name:short",
    "name.covered": "modelling.linkers.best.features.name:covered",
    "name.covering": "modelling.linkers.best.features.name:covering",
    "name.spelling": "modelling.linkers.best.features.name:spelling",
    "likeness.name": "modelling.linkers.best.features.likeness:name",
    "likeness.in_text": "modelling.linkers.best.features.likeness:in_text",
    "kind.fit": "modelling.linkers.best.features.entity_type:fit",
    "kind.types": "modelling.linkers.best.features.entity_type:listed_types",
    "title.found": "modelling.linkers.best.features.title:found",
    "title.whole": "modelling.linkers.best.features.title:whole",
    "title.missing": "modelling.linkers.best.features.title:missing",
    "title.near": "modelling.linkers.best.features.title:near",
    "description.found": "modelling.linkers.best.features.description:found",
    "description.near": "modelling.linkers.best.features.description:near",
    "description.like_text": "modelling.linkers.best.features.description:like_text",
    "graph.any": "modelling.linkers.best.features.graph:any_edge",
    "graph.specific": "modelling.linkers.best.features.graph:specific",
    "graph.rare": "modelling.linkers.best.features.graph:rare",
    "graph.possible": "modelling.linkers.best.features.graph:possible",
    "graph.adjacent": "modelling.linkers.best.features.graph:adjacent",
    "graph.sibling": "modelling.linkers.best.features.graph:sibling",
    "graph.possible_sibling": "modelling.linkers.best.features.graph:possible_sibling",
    "graph.qualified": "modelling.linkers.best.features.graph:qualified",
    "graph.region": "modelling.linkers.best.features.hubs:region",
    "graph.namesake": "modelling.linkers.best.features.hubs:namesake",
    "graph.unknown": "modelling.linkers.best.features.graph:unknown",
    "transe.adjacent": "modelling.linkers.best.features.transe:adjacent",
    "transe.block": "modelling.linkers.best.features.transe:block",
    "links.text": "modelling.linkers.best.features.links:text",
    "links.near": "modelling.linkers.best.features.links:near",
    "links.block": "modelling.linkers.best.features.links:block",
    "links.adjacent": "modelling.linkers.best.features.links:adjacent",
    "encoder.fit": "modelling.linkers.best.features.encoder:fit",
    "coreference.same": "modelling.linkers.best.features.coreference:same",
    "coreference.longer": "modelling.linkers.best.features.coreference:longer",
    "coreference.prior": "modelling.linkers.best.features.coreference:against_prior",
    "coreference.again": "modelling.linkers.best.features.coreference:again",
    "coherence.terms": "modelling.linkers.best.features.coherence:terms",
    "coherence.beside": "modelling.linkers.best.features.coherence:beside",
    "coherence.title": "modelling.linkers.best.features.coherence:title",
    "coherence.description": "modelling.linkers.best.features.coherence:description",
}
"""By `group.name`, a function that returns a number for each candidate. More must be better."""

GATE_INPUTS: Registry = {
    "top_prior": "modelling.linkers.best.gate_inputs:top_prior",
    "informative_prior": "modelling.linkers.best.gate_inputs:informative_prior",
    "is_listed": "modelling.linkers.best.gate_inputs:is_listed",
    "top_likeness": "modelling.linkers.best.gate_inputs:top_likeness",
    "name_uses": "modelling.linkers.best.gate_inputs:name_uses",
    "mention_terms": "modelling.linkers.best.gate_inputs:mention_terms",
    "upper_case": "modelling.linkers.best.gate_inputs:upper_case",
    "other_names": "modelling.linkers.best.gate_inputs:other_names",
    "text_length": "modelling.linkers.best.gate_inputs:text_length",
    "graph_support": "modelling.linkers.best.gate_inputs:graph_support",
    "graph_coverage": "modelling.linkers.best.gate_inputs:graph_coverage",
    "graph_density": "modelling.linkers.best.gate_inputs:graph_density",
}
"""What the gating network sets the features' weights from: a number for each mention."""

NIL_INPUTS: Registry = {
    "top_posterior": "modelling.linkers.best.nil_inputs:top_posterior",
    "runner_up": "modelling.linkers.best.nil_inputs:runner_up",
    "top_popularity": "modelling.linkers.best.nil_inputs:top_popularity",
    "names_another": "modelling.linkers.best.nil_inputs:names_another",
    "like_name": "modelling.linkers.best.nil_inputs:like_name",
    "top_degree": "modelling.linkers.best.nil_inputs:top_degree",
    "candidate_count": "modelling.linkers.best.nil_inputs:candidate_count",
    "name_match": "modelling.linkers.best.nil_inputs:name_match",
    "any_name_match": "modelling.linkers.best.nil_inputs:any_name_match",
}
"""What the NIL classifier reads besides the gate inputs and features: a number for each mention."""

HIGHEST = "highest."
"""Before a feature's name, it names that feature's highest value in a list."""

REQUIRED_GROUP = "prior"
"""The feature group that `without` cannot name, so that a model always has a feature."""


def all_inputs() -> Registry:
    """Return the three registries as one. No name is in two of them."""
    return {**FEATURES, **GATE_INPUTS, **NIL_INPUTS}


def group_of(feature: str) -> str:
    """Return the group of a feature, by which `without` and an explanation's `lead` know it."""
    return feature.partition(".")[0]


def feature_groups() -> list[str]:
    """Return each feature group once."""
    return list(dict.fromkeys(map(group_of, FEATURES)))


def features_without(groups: Collection[str]) -> list[str]:
    """Return the names of the features that are in none of these groups, sorted."""
    return sorted(name for name in FEATURES if group_of(name) not in groups)
