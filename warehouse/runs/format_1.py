"""Add to the records of workspace format 1 what each stage is, which they do not say.

This is the only code that parses stage names. The upgrade to format 2 stores what it returns. Until
then, as in a workspace that cannot be written to, the journal applies it to each record it reads.
"""

import re
from pathlib import Path
from typing import Any

from warehouse.runs.events import StageInfo
from warehouse.store.files import read_json

Json = dict[str, Any]
_ANNOTATE = StageInfo(
    kind="annotate",
    dag="annotate",
    dataset=None,
    model=None,
    seed=None,
    model_label=None,
    is_routine=True,
    is_for_promotion=False,
)
"""The inbox's stage. It needs no settings, so a lost `run.json` cannot hide its documents."""
_PROMOTION_STAGES = {
    "evaluate_default": "evaluate",
    "refresh_default": "refresh",
    "refresh_promoted": "refresh",
}
"""The kind of each stage that promotion added to a run."""
_WIKI_STAGES = {
    "import_links": "wiki_graph",
    "knowledge_base": "wiki_base",
    "mappings": "wiki_mappings",
    "page_links": "wiki_links",
}
"""The kind of each stage that a project with a `[wiki]` built in a way of its own."""


def upgraded_attempt(attempt: Json, file: Path) -> Json:
    """Return the fields of a `StageRecord`, given those that `file` holds."""
    if "kind" in attempt:
        return attempt
    return {**attempt, **_describe(attempt["stage"], file)}


def upgraded_end(end: Json, file: Path) -> Json:
    """Return the fields of a `RunEnd`, given those that `file` holds."""
    if all("kind" in stage for stage in end["published"].values()):
        return end
    published = {
        name: {**_describe(name, file), **stage} for name, stage in end["published"].items()
    }
    return end | {"published": published}


def _describe(name: str, file: Path) -> StageInfo:
    """Return what a stage is, by its name and the settings of the run whose record `file` is."""
    if name == "annotate":
        return _ANNOTATE
    settings = read_json(file.parents[1] / "run.json")["settings"]
    kind = _kind(name, settings)
    prefix, _, subject = name.partition("_")
    label = subject if prefix in ("train", "package", "evaluate") else ""
    model, seed = _model_and_seed(label, settings["models"])
    return StageInfo(
        kind=kind,
        dag=_dag(kind, settings),
        dataset=subject if prefix in ("corpus", "candidates") else None,
        model=model,
        seed=seed,
        model_label=label if model else None,
        is_routine=False,
        is_for_promotion=name in _PROMOTION_STAGES and not model,
    )


def _model_and_seed(label: str, models: Json) -> tuple[str | None, int | None]:
    """Return the model and the seed that a label such as `best` or `best_seed2` stands for."""
    if label in models:
        return label, models[label]["seeds"][0]
    if match := re.fullmatch(r"(.+)_seed(\d+)", label):
        return match[1], int(match[2])
    return None, None


def _kind(name: str, settings: Json) -> str:
    if name in _PROMOTION_STAGES:
        return _PROMOTION_STAGES[name]
    if name in _WIKI_STAGES and settings.get("wiki"):
        return _WIKI_STAGES[name]
    if name == "import_wikidata" and settings.get("wikidata"):
        return "wikidata_graph"
    if name in ("word_vectors", "mention_word_vectors"):
        return "vector_file" if settings[name]["path"] else name
    if match := re.fullmatch(r"(transe|entity_vectors|type_words)(?:_(.+))?", name):
        return _kind_of_vectors(match[1], settings["models"].get(match[2], settings))

    prefix, _, subject = name.partition("_")
    match prefix:
        case "corpus":
            return "corpus" if subject in settings["corpora"] else "wiki_corpus"
        case "candidates":
            role = settings["corpora"].get(subject, {}).get("role")
            return "self_label" if role == "unlabelled" else "candidates"
        case "import":
            return "import_graph"
        case "wikidata":
            return "wikidata_dump" if settings["wikidata"]["dump"] else "wikidata_api"
        case "pages" | "train" | "package" | "evaluate":
            return prefix
    return name


def _kind_of_vectors(vectors: str, settings: Json) -> str:
    """Return whether vectors were trained or read, by the project's settings or one model's."""
    if vectors == "transe" and settings["transe"]["pretrained"]:
        return "pretrained"
    if vectors == "entity_vectors" and settings["entity_vectors"]["path"]:
        return "vector_file"
    return vectors


def _dag(kind: str, settings: Json) -> str:
    if {model["kind"] for model in settings["models"].values()} - {"prior"} == {"rsvn"}:
        return "short_text"
    if kind in ("train", "package", "evaluate", "refresh"):
        return "linking"
    is_embedding = kind in ("transe", "pretrained", "vector_file", "type_words")
    return "embeddings" if is_embedding or kind.endswith("_vectors") else "graph"
