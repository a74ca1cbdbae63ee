"""Train TransE with progress and a final score, for the stage and for `kgel embed`."""

import logging
from pathlib import Path

from kg.backends.interface import Backend
from kg.config import TransEConfig
from kg.graph import Graph
from kg.ranking import evaluate
from kg.training import Epoch, Trained, train
from kgel.progress import Report

log = logging.getLogger("kgel")


def train_and_rank(
    graph: Graph, config: TransEConfig, backend: Backend, checkpoint: Path, report: Report
) -> tuple[Trained, dict[str, float]]:
    """Scores are on the test triples, or else on the validation triples, or else absent."""
    checked = ""

    def after(epoch: Epoch) -> None:
        nonlocal checked
        checked = checked if epoch.mrr is None else f", validation MRR {epoch.mrr:.3f}"
        report(epoch.epoch, config.epochs, f"loss {epoch.loss:.4f}{checked}")

    trained = train(graph, config, backend, checkpoint, report=after)
    split = trained.graph
    if not len(split.valid):
        why = f"transe.holdout = {config.holdout:g} of this graph is too few triples"
        log.info("TransE has no validation figure, and ran every epoch: %s", why)
    ranked = split.test if len(split.test) else split.valid
    return trained, evaluate(trained.vectors, split, ranked, backend) if len(ranked) else {}
