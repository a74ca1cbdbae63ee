"""The DAGs that a stage can belong to, and what sets each apart."""

from dataclasses import dataclass
from typing import Literal

Dag = Literal["graph", "embeddings", "linking", "short_text", "annotate"]
TimeoutClass = Literal["data", "live", "training", "annotate"]
"""The setting in `[timeouts]` that limits one try of a stage."""
MAIN_CHAIN = "models"
"""The chain that leads from the sources to a model. A bare `kgel build` runs it."""


@dataclass(frozen=True)
class DagDeclaration:
    """How one DAG is scheduled and limited, and how its runs are kept."""

    description: str
    chain: str = MAIN_CHAIN
    """The DAGs of one chain share a run, and each starts when the one before it has published."""
    schedule_setting: str = "schedule"
    """The setting that says when it starts, if it is the first of its chain."""
    timeout: TimeoutClass = "data"
    """For those of its stages that declare none."""
    writes_report: bool = True
    """Whether it ends with a report, if it is the last of its chain."""
    is_routine: bool = False
    """Whether it runs often and builds no model.

    Such runs do not count towards `kgel prune --keep`, the older ones are archived, and pruning
    deletes their records too.
    """


DAGS: dict[Dag, DagDeclaration] = {
    "graph": DagDeclaration(
        "Read the corpora and the knowledge base, map titles to Wikidata, filter the triples."
    ),
    "embeddings": DagDeclaration("Train TransE, and read or make the word and entity vectors."),
    "linking": DagDeclaration(
        "Train, package and evaluate each linker, and decide which is the default."
    ),
    "short_text": DagDeclaration(
        "Read the short texts and the knowledge base; train, evaluate and promote RSVN."
    ),
    "annotate": DagDeclaration(
        "Store and link the inbox's new documents. With `force`, link them all again.",
        chain="inbox",
        schedule_setting="annotate.schedule",
        timeout="annotate",
        writes_report=False,
        is_routine=True,
    ),
}


def chain_of(dag: Dag) -> list[Dag]:
    """Return every DAG that is declared in the same chain as `dag`, itself included."""
    return [other for other in DAGS if DAGS[other].chain == DAGS[dag].chain]
