"""What a wiki's model gains on AIDA from fine-tuning on a few of AIDA-train's documents.

python -m benchmarks.fine_tuning EXPORTED_MODEL [LABELS ...]
"""

import json
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.common import data_folder
from kgel.config.loading import load_project
from kgel.config.location import Location
from kgel.pipeline.runs import make
from kgel.stages.artifact_io import corpus_in
from warehouse.schema.scores import SEED_METRICS

DEFAULT_LABELS = (100, 1000)
SETTINGS = """
name = "tuned"
start_from = "{model}"

[corpora.train]
role = "train"
path = "{training}"

[corpora.aida-a]
role = "validation"
path = "{corpora}/testa_testb_aggregate_original.gz"
select = "*testa"

[corpora.aida-b]
path = "{corpora}/testa_testb_aggregate_original.gz"
select = "*testb"

[models.prior]

[models.best]
"""


def built(folder, model, training, target):
    """Build a project that starts from `model`, and return the run."""
    corpora = data_folder() / "english/corpora"
    file = folder / "kgel.toml"
    file.write_text(SETTINGS.format(model=model, training=training, corpora=corpora))
    return make.build(load_project(Location(file, None, ())), target, force=False)


def write_sample(corpus, labels, file):
    """Write random documents as JSON lines, with just so many labels in all."""
    documents = corpus.documents.to_pylist()
    Random(0).shuffle(documents)
    mentions_of = {document["doc_id"]: [] for document in documents}
    for row in corpus.mentions.to_pylist():
        mention = {"start": row["start_offset"], "end": row["end_offset"], "entity": row["gold"]}
        mentions_of[row["doc_id"]].append(mention)
    with file.open("w") as lines:
        for document in documents:
            if mentions := mentions_of[document["doc_id"]][:labels]:
                labels -= len(mentions)
                print(json.dumps({"text": document["text"], "mentions": mentions}), file=lines)


def main(model, *sizes):
    """Print the accuracy of `prior` and `best` for each number of labels."""
    model = Path(model).resolve()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        whole = data_folder() / "english/corpora/aida_train.txt.gz"
        corpus = corpus_in(built(folder, model, whole, "corpus_train").artifact("corpus_train"))
        for labels in map(int, sizes or DEFAULT_LABELS):
            write_sample(corpus, labels, folder / "sample.jsonl")
            run = built(folder, model, folder / "sample.jsonl", "evaluate")
            for name in ("prior", "best"):
                for row in run.artifact(f"evaluate_{name}").read(SEED_METRICS).to_pylist():
                    if row["metric"] == "accuracy":
                        print(f"{labels} labels, {name}, {row['dataset']}: {row['value']:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
