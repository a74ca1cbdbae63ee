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
from modelling.data.arrays import with_columns
from modelling.data.ragged import ranks
from modelling.evaluation import metrics
from modelling.linkers.best.training.augmentation import Hardship, withheld


def nil(model, corpus):
    """A tenth of the documents' entities are taken from their lists, whose priors are rescaled."""
    usual = model.config
    for title, strange in (("gold withheld", 0), ("another mention's list", 1)):
        copy = withheld(corpus, Hardship(nil=0.1, strange=strange), np.random.default_rng(0))
        case = model.case(copy)
        for share in (usual.nil_share, 0.1):
            model.config = replace(usual, nil_share=share)
            answers = model.decide(case)
            said = answers.winner < 0
            found, chosen = (said & copy.is_nil).sum(), answers.top >= 0
            print(
                f"{title}, nil_share {share}: precision {found / said.sum():.3f}, "
                f"recall {found / copy.is_nil.sum():.3f} "
                f"({said[copy.is_nil & chosen].mean():.3f} where candidates remain), "
                f"accuracy {metrics.is_correct(copy, answers).mean():.3f}"
            )
    model.config = usual


def bare(model, corpus):
    """With no graph, and a prior that is one over the rank, cubed."""
    prior = (ranks(corpus.lists.mention) + 1.0) ** -3
    copy = replace(corpus, candidates=with_columns(corpus.candidates, prior=prior))
    correct = metrics.is_correct(copy, model.decide(model.case(copy, share=0)))
    print(f"no graph and a rank prior: accuracy {correct.mean():.3f}")


def end_to_end(linker, corpus, title):
    """A link is right if its span and entity are. NIL answers are left out, as NIL labels are."""
    columns = ["doc_id", "start_offset", "end_offset", "gold"]
    gold = set(zip(*corpus.mentions.select(columns).to_pydict().values(), strict=True))
    documents = [{"id": d["doc_id"], "text": d["text"]} for d in corpus.documents.to_pylist()]
    links = {
        (reply["id"], mention["start"], mention["end"], mention["entity"])
        for reply in linker.stream(documents)
        for mention in reply["mentions"]
        if mention["entity"]
    }
    right, spans = len(links & gold), len({x[:3] for x in links} & {x[:3] for x in gold})
    print(
        f"{title}: precision {right / len(links):.3f}, recall {right / len(gold):.3f}, "
        f"F1 {2 * right / (len(links) + len(gold)):.3f}; "
        f"spans alone {2 * spans / (len(links) + len(gold)):.3f}"
    )


if __name__ == "__main__":
    root, artifacts = published(sys.argv[1])
    validation, test = (corpus_in(artifacts[f"candidates_aida-{x}"]) for x in "ab")
    model = model_files.load(find_package(root, None)).linker
    print("AIDA-A")
    bare(model, validation)
    print("AIDA-B")
    nil(model, test)
    for ner in (None, *sys.argv[2:]):
        end_to_end(Linker.load(root, ner=ner), test, ner or "aliases")
