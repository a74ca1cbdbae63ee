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
from modelling.linkers.rsvn.training import Trainer, batches

PAIRS = 400


def pairs_per_second(model, corpus, steps, width=0, **settings):
    fresh = Rsvn(replace(model.config, **settings), model.knowledge, 1, "cpu")
    fresh.begin([corpus])
    network, random = fresh.networks["linking"].train(), np.random.default_rng(0)
    if width:  # The paper computes the whole of the last layer.
        network.encoder.encoder.layer.append(network.last_layer)
        network.last_layer = None
    some = batches(fresh.examples([fresh.tasks(corpus)], "linking", random), 16, random)
    trainer = Trainer(network)
    trainer.step(some[0][:2], 0.5, width)
    return 16 * steps / timed(lambda: [trainer.step(b, 0.5, width) for b in some[1 : steps + 1]])[0]


def training(model, corpus):
    """All have the same layers. The paper pads to 384, and trains everything, with dropout."""
    whole = {"frozen_layers": None, "context": None, "description": None, "dropout": 0.1}
    paper = pairs_per_second(model, corpus, 1, 384, **whole)
    for title, settings in (("nothing cut or frozen", whole), ("the example's settings", {})):
        ours = pairs_per_second(model, corpus, 5, **settings)
        print(f"training, {title}: {ours:.1f} against {paper:.2f} pairs/s: {ours / paper:.1f}x")


def cross_encoder(model, folder):
    """With the trained encoder's weights. Its own head costs no more than the flow."""
    config, network = model.config, model.networks["linking"]
    tokenizer, peer = load_encoder(
        config.encoder, "AutoModelForSequenceClassification", config.layers
    )
    peer.base_model.load_state_dict(network.encoder.state_dict(), strict=False)
    peer.base_model.encoder.layer[-1].load_state_dict(network.last_layer.state_dict())
    tokenizer.save_pretrained(folder)
    peer.save_pretrained(folder)
    return CrossEncoder(folder, device="cpu")


def prediction(model, corpus):
    """The peer gets the pairs as they are after cropping. Both sides' times include tokenising."""
    part = corpus.of_documents(np.arange(len(corpus.documents)) < PAIRS)
    texts, decode = [], model.reader.tokenizer.decode
    for ids, segments, *_ in model.tasks(part).pairs(range(len(part.candidates))):
        texts.append((decode(ids[: segments.index(1)]), decode(ids[segments.index(1) :])))
    with tempfile.TemporaryDirectory() as folder:
        peer = cross_encoder(model, folder)
        theirs = timed(lambda: peer.predict(texts, show_progress_bar=False), 2)[0]
    ours = timed(lambda: model.predict(part), 2)[0]
    show("prediction", len(texts) / ours, len(texts) / theirs, "pairs/s", more_is_better=True)


def eight_bits(model, corpus):
    for int8 in (True, False):
        for network in model.networks.values():
            network.config = replace(model.config, int8=int8)
            network.eval()
        print(f"int8 = {int8}: F1 {metrics.micro_f1([(corpus, model.predict(corpus))]):.4f}")


if __name__ == "__main__":
    _, artifacts = published(sys.argv[1])
    model = model_files.load(artifacts["package_rsvn"].path, "cpu").linker
    train, dev = (corpus_in(artifacts[f"candidates_{name}"]) for name in ("train", "dev"))
    prediction(model, dev)
    training(model, train)
    eight_bits(model, dev)
