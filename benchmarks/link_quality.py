"""The default model on AIDA beyond accuracy: NIL, a bare copy, and finding mentions itself.

python -m benchmarks.link_quality WORKSPACE [NER_MODEL]
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.common import published
from kgel import Linker
from kgel.model_lookup import find_package
from kgel.stages.artifact_io import corpus_in
from modelling import model_files
from modelling.data.columns import with_columns
from modelling.data.ragged import ranks
from modelling.evaluation import metrics
from modelling.linkers.best import inference
from modelling.linkers.best.training.augmentation import Augmentation, augment

NIL_SHARE = 0.1
"""The share of each document's gold entities that are taken from their lists."""
RANK_EXPONENT = 3
"""With no real prior, a candidate has one over its rank to this power."""


def print_nil_scores(model, corpus):
    """Print how well NIL is found, if a list lacks its gold entity or is another mention's."""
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


def print_bare_accuracy(model, corpus):
    """Print the accuracy with no graph, and with priors that give only the order."""
    prior = (ranks(corpus.lists.mention) + 1.0) ** -RANK_EXPONENT
    copy = replace(corpus, candidates=with_columns(corpus.candidates, prior=prior))
    batch = replace(model.batch(copy), edge_share=0.0)
    predictions = inference.predict(model.networks, batch, model.config.nil_share)
    print(f"no graph and a rank prior: accuracy {metrics.is_correct(copy, predictions).mean():.3f}")


def print_end_to_end_scores(linker, corpus, title):
    """Print the scores on plain text. A link is right if its span and entity are.

    NIL answers are left out, as NIL labels are.
    """
    columns = ["doc_id", "start_offset", "end_offset", "gold"]
    gold = set(zip(*corpus.mentions.select(columns).to_pydict().values(), strict=True))
    documents = [{"id": row["doc_id"], "text": row["text"]} for row in corpus.documents.to_pylist()]
    links = {
        (reply["id"], mention["start"], mention["end"], mention["entity"])
        for reply in linker.stream(documents)
        for mention in reply["mentions"]
        if mention["entity"]
    }
    right_links = len(links & gold)
    right_spans = len(spans_of(links) & spans_of(gold))
    mean_count = (len(links) + len(gold)) / 2
    print(
        f"{title}: precision {right_links / len(links):.3f}, recall {right_links / len(gold):.3f}, "
        f"F1 {right_links / mean_count:.3f}; spans alone {right_spans / mean_count:.3f}"
    )


def spans_of(links):
    """Return the links without their entities."""
    return {(doc_id, start, end) for doc_id, start, end, _ in links}


def main(workspace, *ner_models):
    """Print every measure of a workspace's default model."""
    root, artifacts = published(workspace)
    model = model_files.load(find_package(root, None)).linker
    print("AIDA-A")
    print_bare_accuracy(model, corpus_in(artifacts["candidates_aida-a"]))
    print("AIDA-B")
    test = corpus_in(artifacts["candidates_aida-b"])
    print_nil_scores(model, test)
    for ner in (None, *ner_models):
        print_end_to_end_scores(Linker.load(root, ner=ner), test, ner or "aliases")


if __name__ == "__main__":
    main(*sys.argv[1:])
