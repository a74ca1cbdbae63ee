"""The linker's kernels beside its plain torch formulas, on a built examples/aida.toml.

python -m benchmarks.linker_speed WORKSPACE
"""

import sys
from functools import partial
from unittest.mock import patch

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.common import published, show, timed
from kgel.pipeline.runs import machine
from kgel.stages.artifact_io import corpus_in
from modelling import model_files
from modelling.data.corpus import Corpus
from modelling.linkers.crf import formula
from modelling.linkers.crf.config import CrfConfig
from modelling.training.data import TrainingData


def as_one_document(corpus, count):
    """Return a corpus's first `count` mentions, with all their texts end to end."""
    mentions = corpus.mentions[:count]
    ids = mentions["doc_id"].unique()
    texts = corpus.documents["text"].take(pc.index_in(ids, corpus.documents["doc_id"]))
    lengths = pc.add(pc.utf8_length(texts), 1)
    text_starts = pc.subtract(pc.cumulative_sum(lengths), lengths)
    shift = text_starts.take(pc.index_in(mentions["doc_id"], ids))
    spans = {name: pc.add(mentions[name], shift) for name in ("start_offset", "end_offset")}
    return Corpus(
        pa.table({"doc_id": ["all"], "text": ["\n".join(texts.to_pylist())]}),
        pa.table({"doc_id": ["all"] * count, "mention": mentions["mention"], **spans}),
        corpus.candidates.filter(pc.field("mention_id") < count),
    )


def long_documents(model, corpus):
    """Print the time and memory that one long document takes."""
    for count in (1000, 10_000):
        document = as_one_document(corpus, count)
        machine.reset_peak_memory()
        seconds, _ = timed(partial(model.predict, document), repeats=2)
        peak = machine.peak_memory_mb()
        print(f"kgel on one document of {count:,} mentions: {seconds:.2f} s, {peak:,.0f} MB")


def epoch_seconds(kind, knowledge, corpus, epochs=2):
    """Train a new model, and return the time of its last epoch. The first loads the kernels."""
    model = CrfConfig(kind=kind, epochs=epochs).create(knowledge, 1, "cpu")
    return model.fit(TrainingData([corpus], [])).curve[-1].seconds


def prediction_seconds(model, artifact):
    """Return the time from a corpus's files to its scores, with coreference and pre-ranking."""
    seconds, _ = timed(lambda: model.predict(corpus_in(artifact)), repeats=3)
    return seconds


def main(workspace):
    """Print every measure."""
    _, artifacts = published(workspace)
    training = corpus_in(artifacts["candidates_aida-train"])
    test = artifacts["candidates_aida-b"]
    ment_norm = model_files.load(artifacts["package_ment-norm"].path, "cpu").linker
    kgel = model_files.load(artifacts["package_kgel"].path, "cpu").linker
    long_documents(kgel, training)

    epoch = epoch_seconds("ment-norm", kgel.knowledge, training)
    prediction = prediction_seconds(ment_norm, test)
    with patch("modelling.linkers.crf.network._implementation", lambda _: formula):
        plain_epoch = epoch_seconds("ment-norm", kgel.knowledge, training, epochs=1)
        plain_prediction = prediction_seconds(ment_norm, test)
    show("ment-norm, an epoch of AIDA-train", epoch, plain_epoch, "s")
    show("ment-norm, predicting AIDA-B", prediction, plain_prediction, "s")

    kgel_epoch = epoch_seconds("kgel", kgel.knowledge, training)
    print(
        f"kgel: {kgel_epoch:.2f} s an epoch, {kgel_epoch / epoch:.2f} times ment-norm's; "
        f"{prediction_seconds(kgel, test):.2f} s to predict"
    )


if __name__ == "__main__":
    main(sys.argv[1])
