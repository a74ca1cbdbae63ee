"""RSVN against the paper's padded training, and against sentence-transformers' CrossEncoder.

python -m benchmarks.rsvn_speed WORKSPACE    (of examples/finance.toml; needs sentence-transformers)
"""

import sys
import tempfile
from dataclasses import replace

import numpy as np
from sentence_transformers import CrossEncoder

from benchmarks.common import published, show, timed
from kgel.stages.artifact_io import corpus_in
from modelling import model_files
from modelling.encoders.huggingface import load_encoder
from modelling.evaluation import metrics
from modelling.linkers.rsvn.model import Rsvn
from modelling.linkers.rsvn.tasks import LINKING
from modelling.linkers.rsvn.training import TaskOptimizer, batches

DOCUMENTS = 400
"""Prediction is timed on so many, which take some seconds."""
BATCH_SIZE = 16
PAPER_WIDTH = 384
"""The paper pads every input to so many tokens."""
HALFWAY = 0.5
"""The progress that sets the learning rate, which does not change a step's time."""


def pairs_per_second(model, corpus, steps, width=0, **settings):
    """Time the training of a new model that has `model`'s settings, but for those given."""
    fresh = Rsvn(replace(model.config, **settings), model.knowledge, 1, "cpu")
    fresh.initialise([corpus])
    network = fresh.networks[LINKING].train()
    if width:  # The paper computes the whole of the last layer.
        network.encoder.encoder.layer.append(network.last_layer)
        network.last_layer = None
    random = np.random.default_rng(0)
    examples = fresh.inputs_of(corpus).linking_examples(random)
    warm_up, *rest = batches(examples, BATCH_SIZE, random)
    optimizer = TaskOptimizer(network)
    optimizer.step(warm_up[:2], HALFWAY, width)
    seconds, _ = timed(lambda: [optimizer.step(batch, HALFWAY, width) for batch in rest[:steps]])
    return BATCH_SIZE * steps / seconds


def training(model, corpus):
    """Print training's speed beside the paper's, which pads, freezes nothing and has dropout."""
    uncut = {"frozen_layers": None, "context": None, "description": None, "dropout": 0.1}
    paper = pairs_per_second(model, corpus, steps=1, width=PAPER_WIDTH, **uncut)
    for title, settings in (("nothing cut or frozen", uncut), ("the example's settings", {})):
        ours = pairs_per_second(model, corpus, steps=5, **settings)
        print(f"training, {title}: {ours:.1f} against {paper:.2f} pairs/s: {ours / paper:.1f}x")


def cross_encoder(model, folder):
    """Return a CrossEncoder with the trained encoder's weights. Its head costs as the flow does."""
    network = model.networks[LINKING]
    tokenizer, peer = load_encoder(
        model.config.encoder, "AutoModelForSequenceClassification", model.config.layers
    )
    peer.base_model.load_state_dict(network.encoder.state_dict(), strict=False)
    peer.base_model.encoder.layer[-1].load_state_dict(network.last_layer.state_dict())
    tokenizer.save_pretrained(folder)
    peer.save_pretrained(folder)
    return CrossEncoder(folder, device="cpu")


def prediction(model, corpus):
    """Print prediction's speed beside the peer's, on the same cropped pairs, with tokenising."""
    part = corpus.of_documents(np.arange(len(corpus.documents)) < DOCUMENTS)
    decode = model.builder.tokenizer.decode
    texts = []
    for pair in model.inputs_of(part).for_linking(range(len(part.candidates))):
        second_start = pair.segments.index(1)
        texts.append((decode(pair.ids[:second_start]), decode(pair.ids[second_start:])))
    with tempfile.TemporaryDirectory() as folder:
        peer = cross_encoder(model, folder)
        theirs, _ = timed(lambda: peer.predict(texts, show_progress_bar=False), repeats=2)
    ours, _ = timed(lambda: model.predict(part), repeats=2)
    show("prediction", len(texts) / ours, len(texts) / theirs, "pairs/s", more_is_better=True)


def eight_bits(model, corpus):
    """Print the F1 with and without 8-bit arithmetic."""
    for int8 in (True, False):
        for network in model.networks.values():
            network.config = replace(model.config, int8=int8)
            network.eval()
        print(f"int8 = {int8}: F1 {metrics.micro_f1([(corpus, model.predict(corpus))]):.4f}")


def main(workspace):
    """Print every measure."""
    _, artifacts = published(workspace)
    model = model_files.load(artifacts["package_rsvn"].path, "cpu").linker
    dev = corpus_in(artifacts["candidates_dev"])
    prediction(model, dev)
    training(model, corpus_in(artifacts["candidates_train"]))
    eight_bits(model, dev)


if __name__ == "__main__":
    main(sys.argv[1])
