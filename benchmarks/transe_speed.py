"""TransE beside DGL-KE on FB15k-237: triples a second, and time to validation MRR 0.30.

    python -m benchmarks.transe_speed PATH_TO_dglke_train

DGL-KE 0.1.2 needs an environment of its own, with Python 3.8 and DGL 0.4.3. It gets one
process for each core. Neither side's time includes loading or validation.
"""

import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np

from benchmarks.common import real_graph, show, timed
from kg.backends.cpu.backend import CpuBackend
from kg.config import TransEConfig
from kg.graph import no_triples
from kg.ranking import evaluate
from kg.training import train
from kg.vectors import Vectors
from kgel_common.arrays import round_up, zeros
from kgel_common.kernels.lanes import LANES
from kgel_common.kernels.simd import fma, load, store

TARGET_MRR = 0.30
"""A little below the best that TransE reaches on FB15k-237."""
NEGATIVES = 256
"""For the comparison of speed, where the distances should outweigh the rest of a step."""
CHAINS = 10
"""So many independent chains of multiply-adds are enough to keep both multipliers full."""
BACKEND = CpuBackend()


def dglke(program, graph, config, epochs):
    """Train with DGL-KE, and return its triples a second and its vectors."""
    steps = round(epochs * len(graph.train) / config.batch_size / BACKEND.threads)
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "entities", np.arange(graph.entities), "%d")
        np.savetxt(folder / "relations", np.arange(graph.relations), "%d")
        np.savetxt(folder / "train", graph.train, "%d", "\t")
        options = f"""
            --model_name TransE_l{config.norm} --dataset g --data_path . --save_path out
            --format udd_hrt --data_files entities relations train --hidden_dim {config.dim}
            --batch_size {config.batch_size} --neg_sample_size {config.negatives}
            --gamma {config.gamma} --lr {config.initial_learning_rate}
            -adv -a {config.temperature} -rc 0
            --num_proc {BACKEND.threads} --num_thread 1 --max_step {steps}
        """
        output = subprocess.check_output([program, *options.split()], cwd=folder, text=True)
        rows = [
            np.load(next(folder.glob(f"out/*/*_{kind}.npy"))) for kind in ("entity", "relation")
        ]
    seconds = float(re.search(r"training takes (\S+)", output)[1])
    triples = steps * config.batch_size * BACKEND.threads
    return triples / seconds, Vectors(*rows, config.norm, config.gamma)


def triples_per_second(program, graph, norm):
    """Print the training speed of both sides, and return kgel's."""
    config = TransEConfig(norm=norm, negatives=NEGATIVES, temperature=1, epochs=5, holdout=0)
    trained = train(replace(graph, valid=no_triples()), config, BACKEND)
    ours = trained.triples_trained / trained.seconds
    peer, _ = dglke(program, graph, config, 1)
    show(f"L{norm}, {NEGATIVES} negatives", ours, peer, "triples/s", True)
    return ours


class Reached(Exception):
    """Stops training at TARGET_MRR."""


def time_to_target(program, graph):
    """Print each side's time to TARGET_MRR, in whole epochs, with the same code to rank both."""
    config = TransEConfig(check_every=1, check_triples=len(graph.valid), decay=1)
    curve = []

    def report(epoch):
        curve.append(epoch)
        if epoch.mrr >= TARGET_MRR:
            raise Reached

    with suppress(Reached):
        train(graph, config, BACKEND, report=report)
    print(f"  kgel after {len(curve)} epochs: MRR {curve[-1].mrr:.4f}")

    seconds = {}
    epochs = len(curve)
    while epochs not in seconds:  # Down while it reaches the target, and up while it does not.
        rate, vectors = dglke(program, graph, config, epochs)
        mrr = evaluate(vectors, graph, graph.valid, BACKEND)["mrr"]
        print(f"  DGL-KE after {epochs} epochs: MRR {mrr:.4f}", flush=True)
        if mrr >= TARGET_MRR:
            seconds[epochs] = epochs * len(graph.train) / rate
            epochs -= 1
        else:
            seconds[epochs] = np.inf
            epochs += 1
    show(f"To MRR {TARGET_MRR}", sum(epoch.seconds for epoch in curve), min(seconds.values()), "s")


@numba.njit
def _multiply_adds(x, count):
    """Do `count` multiply-adds. Each of the CHAINS is a variable, to stay in a register."""
    m = load(x, 0, 0)
    a = load(x, 1, 0)
    b = load(x, 2, 0)
    c = load(x, 3, 0)
    d = load(x, 4, 0)
    e = load(x, 5, 0)
    f = load(x, 6, 0)
    g = load(x, 7, 0)
    h = load(x, 8, 0)
    i = load(x, 9, 0)
    j = load(x, 10, 0)
    for _ in range(count // CHAINS):
        a = fma(m, m, a)
        b = fma(m, m, b)
        c = fma(m, m, c)
        d = fma(m, m, d)
        e = fma(m, m, e)
        f = fma(m, m, f)
        g = fma(m, m, g)
        h = fma(m, m, h)
        i = fma(m, m, i)
        j = fma(m, m, j)
    store(x, 0, 0, a + b + c + d + e + f + g + h + i + j)


def arithmetic_limit(rate):
    """Print how near a rate of triples is to what the processor's multipliers allow.

    Each LANES coordinates of a negative take three multiply-adds, with the rest beside them.
    """
    count = 10**9
    seconds, _ = timed(lambda: _multiply_adds(zeros(CHAINS + 1, LANES), count), 3)
    per_triple = 3 * NEGATIVES * round_up(TransEConfig.dim, LANES) / LANES
    limit = BACKEND.threads * count / seconds / per_triple
    print(
        f"The L1 limit is {limit:,.0f} triples/s; the whole step reaches {rate / limit:.0%} of it"
    )


if __name__ == "__main__":
    dglke_train = Path(sys.argv[1]).resolve()
    fb15k237 = real_graph("FB15K237")
    warm_up = TransEConfig(epochs=1, holdout=0)
    train(replace(fb15k237, valid=no_triples()), warm_up, BACKEND)
    arithmetic_limit(triples_per_second(dglke_train, fb15k237, norm=1))
    triples_per_second(dglke_train, fb15k237, norm=2)
    time_to_target(dglke_train, fb15k237)
