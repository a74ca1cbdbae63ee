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
from kgel_common.arrays import LANES, round_up, zeros
from kgel_common.kernels.simd import fma, load, store

TARGET_MRR = 0.30
BACKEND = CpuBackend()


def dglke(program, graph, config, epochs):
    """Its triples a second, and its vectors."""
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
            --gamma {config.gamma} --lr {config.first_rate} -adv -a {config.temperature} -rc 0
            --num_proc {BACKEND.threads} --num_thread 1 --max_step {steps}
        """
        output = subprocess.check_output([program, *options.split()], cwd=folder, text=True)
        rows = [
            np.load(next(folder.glob(f"out/*/*_{kind}.npy"))) for kind in ("entity", "relation")
        ]
    seconds = float(re.search(r"training takes (\S+)", output)[1])
    return steps * config.batch_size * BACKEND.threads / seconds, Vectors(
        *rows, config.norm, config.gamma
    )


def triples_per_second(program, graph, norm):
    config = TransEConfig(norm=norm, negatives=256, temperature=1, epochs=5, holdout=0)
    trained = train(replace(graph, valid=no_triples()), config, BACKEND)
    ours = trained.triples_trained / trained.seconds
    show(f"L{norm}, 256 negatives", ours, dglke(program, graph, config, 1)[0], "triples/s", True)
    return ours


class Reached(Exception):
    pass


def time_to_target(program, graph):
    """Whole epochs on both sides, ranked on all the validation triples by the same code."""
    config, curve = TransEConfig(check_every=1, check_triples=len(graph.valid), decay=1), []

    def report(epoch):
        curve.append(epoch)
        if epoch.mrr >= TARGET_MRR:
            raise Reached

    with suppress(Reached):
        train(graph, config, BACKEND, report=report)
    print(f"  kgel after {len(curve)} epochs: MRR {curve[-1].mrr:.4f}")

    seconds, epochs = {}, len(curve)
    while epochs not in seconds:  # Down while it reaches the target, and up while it does not.
        rate, vectors = dglke(program, graph, config, epochs)
        mrr = evaluate(vectors, graph, graph.valid, BACKEND)["mrr"]
        print(f"  DGL-KE after {epochs} epochs: MRR {mrr:.4f}", flush=True)
        seconds[epochs] = epochs * len(graph.train) / rate if mrr >= TARGET_MRR else np.inf
        epochs += -1 if mrr >= TARGET_MRR else 1
    show(f"To MRR {TARGET_MRR}", sum(e.seconds for e in curve), min(seconds.values()), "s")


@numba.njit
def _multiply_adds(x, count):
    """Ten independent chains, which is enough to keep both multipliers full."""
    m, a, b, c, d = load(x, 0, 0), load(x, 1, 0), load(x, 2, 0), load(x, 3, 0), load(x, 4, 0)
    e, f, g, h = load(x, 5, 0), load(x, 6, 0), load(x, 7, 0), load(x, 8, 0)
    i, j = load(x, 9, 0), load(x, 10, 0)
    for _ in range(count // 10):
        a, b, c, d, e = fma(m, m, a), fma(m, m, b), fma(m, m, c), fma(m, m, d), fma(m, m, e)
        f, g, h, i, j = fma(m, m, f), fma(m, m, g), fma(m, m, h), fma(m, m, i), fma(m, m, j)
    store(x, 0, 0, a + b + c + d + e + f + g + h + i + j)


def arithmetic_limit(rate):
    """Eight coordinates of one negative take three multiply-adds, with the rest beside them."""
    per_second = 1e9 / timed(lambda: _multiply_adds(zeros(11, LANES), 10**9), 3)[0]
    limit = BACKEND.threads * per_second / (3 * 256 * round_up(300, LANES) / LANES)
    print(
        f"The L1 limit is {limit:,.0f} triples/s; the whole step reaches {rate / limit:.0%} of it"
    )


if __name__ == "__main__":
    peer, fb = Path(sys.argv[1]).resolve(), real_graph("FB15K237")
    train(replace(fb, valid=no_triples()), TransEConfig(epochs=1, holdout=0), BACKEND)  # Compile.
    arithmetic_limit(triples_per_second(peer, fb, norm=1))
    triples_per_second(peer, fb, norm=2)
    time_to_target(peer, fb)
