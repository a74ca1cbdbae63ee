"""The default model on AIDA beyond accuracy: NIL, and a bare copy.

python -m benchmarks.link_quality WORKSPACE
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.common import published
from kgel.model_lookup import find_package
from kgel.stages.artifact_io import corpus_in
from modelling import model_files
from modelling.data.columns import with_columns
from modelling.data.indices import take_or
from modelling.data.ragged import ranks
from modelling.evaluation import metrics
from modelling.linkers.best import inference
from modelling.linkers.best.training.augmentation import Augmentation, augment

NIL_SHARE = 0.1
"""The share of each document's gold entities that are taken from their lists."""
PRECISION = 0.9
"""Of the NIL answers, at which their recall is compared."""
RANK_EXPONENT = 3
"""With no real prior, a candidate has one over its rank to this power."""


def print_nil_scores(model, corpus):
    """Print how well NIL is found, if a list lacks its gold entity or is another mention's."""
    uncalibrated = replace(model.networks, confidence=None)
    for title, swap_share in (("gold withheld", 0), ("another mention's list", 1)):
        augmentation = Augmentation(nil_share=NIL_SHARE, swap_share=swap_share)
        copy = augment(corpus, augmentation, np.random.default_rng(0))
        batch = model.batch(copy)
        for expected_share in (model.config.nil_share, NIL_SHARE):
            predictions = inference.predict(model.networks, batch, expected_share)
            says_nil = predictions.winner < 0
            has_candidates = predictions.top >= 0
            right = (says_nil & copy.is_nil).sum()
            print(
                f"{title}, nil_share {expected_share}: precision {right / says_nil.sum():.3f}, "
                f"recall {right / copy.is_nil.sum():.3f} "
                f"({says_nil[copy.is_nil & has_candidates].mean():.3f} where candidates remain), "
                f"accuracy {metrics.is_correct(copy, predictions).mean():.3f}"
            )
        recall = recall_at_precision(copy, inference.predict(uncalibrated, batch, NIL_SHARE))
        print(f"{title}: recall where candidates remain {recall:.3f}, at precision {PRECISION}")


def recall_at_precision(corpus, predictions):
    """Return the recall among lists with candidates, at the lowest threshold that is so precise."""
    top = take_or(predictions.probability, predictions.top, 0)
    order = np.argsort(top / (top + predictions.nil_probability + (top == 0)), kind="stable")
    is_nil = corpus.is_nil[order]
    is_precise = is_nil.cumsum() >= PRECISION * np.arange(1, len(order) + 1)
    found = (is_nil & (predictions.top >= 0)[order]).cumsum()
    return found[is_precise].max(initial=0) / found[-1]


def print_bare_accuracy(model, corpus):
    """Print the accuracy with no graph, and with priors that give only the order."""
    prior = (ranks(corpus.lists.mention) + 1.0) ** -RANK_EXPONENT
    copy = replace(corpus, candidates=with_columns(corpus.candidates, prior=prior))
    batch = replace(model.batch(copy), edge_share=0.0)
    predictions = inference.predict(model.networks, batch, model.config.nil_share)
    print(f"no graph and a rank prior: accuracy {metrics.is_correct(copy, predictions).mean():.3f}")


def main(workspace):
    """Print every measure of a workspace's default model."""
    root, artifacts = published(workspace)
    model = model_files.load(find_package(root, None)).linker
    print("AIDA-A")
    print_bare_accuracy(model, corpus_in(artifacts["candidates_aida-a"]))
    print("AIDA-B")
    test = corpus_in(artifacts["candidates_aida-b"])
    print_nil_scores(model, test)


if __name__ == "__main__":
    main(*sys.argv[1:])
