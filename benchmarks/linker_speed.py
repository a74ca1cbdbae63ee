"""The linker's kernels beside its plain torch formulas, on a built examples/aida.toml.

python -m benchmarks.linker_speed WORKSPACE
"""

import sys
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


def as_one_document(corpus, mentions):
    """The corpus's first mentions, with all their texts end to end."""
    some = corpus.mentions[:mentions]
    ids = some["doc_id"].unique()
    texts = corpus.documents["text"].take(pc.index_in(ids, corpus.documents["doc_id"]))
    lengths = pc.add(pc.utf8_length(texts), 1)
    shift = pc.subtract(pc.cumulative_sum(lengths), lengths).take(pc.index_in(some["doc_id"], ids))
    spans = {name: pc.add(some[name], shift) for name in ("start_offset", "end_offset")}
    return Corpus(
        pa.table({"doc_id": ["all"], "text": ["\n".join(texts.to_pylist())]}),
        pa.table({"doc_id": ["all"] * mentions, "mention": some["mention"], **spans}),
        corpus.candidates.filter(pc.field("mention_id") < mentions),
    )


if __name__ == "__main__":
    _, artifact = published(sys.argv[1])
    training = corpus_in(artifact["candidates_aida-train"])
    models = {
        kind: model_files.load(artifact[f"package_{kind}"].path, "cpu").linker
        for kind in ("ment-norm", "kgel")
    }

    for count in (1000, 10_000):
        document = as_one_document(training, count)
        machine.reset_peak_memory()
        seconds = timed(lambda document=document: models["kgel"].predict(document), 2)[0]
        peak = machine.peak_memory_mb()
        print(f"kgel on one document of {count:,} mentions: {seconds:.2f} s, {peak:,.0f} MB")

    def epoch(kind, epochs=2):
        model = CrfConfig(kind=kind, epochs=epochs).create(models["kgel"].knowledge, 1, "cpu")
        return model.fit(TrainingData([training], [])).curve[-1].seconds

    def predict(kind):
        """From the corpus's tables to scores: tokens, coreference and pre-ranking included."""
        return timed(lambda: models[kind].predict(corpus_in(artifact["candidates_aida-b"])), 3)[0]

    ours = {kind: (epoch(kind), predict(kind)) for kind in models}
    with patch("modelling.linkers.crf.network._steps", lambda _: formula):
        plain = epoch("ment-norm", epochs=1), predict("ment-norm")
    show("ment-norm, an epoch of AIDA-train", ours["ment-norm"][0], plain[0], "s")
    show("ment-norm, predicting AIDA-B", ours["ment-norm"][1], plain[1], "s")
    print(
        f"kgel: {ours['kgel'][0]:.2f} s an epoch, "
        f"{ours['kgel'][0] / ours['ment-norm'][0]:.2f} times ment-norm's; "
        f"{ours['kgel'][1]:.2f} s to predict"
    )
