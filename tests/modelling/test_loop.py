"""The training loop, on a model of one weight that each step raises by 1."""

import math

import pytest
import torch

from kgel_common.checkpoint import Checkpoint
from kgel_common.errors import ModelError
from modelling.training.loop import Schedule, Trainer, train

STEPS = 2


class Counter(Trainer):
    def __init__(self, scores, patience=2, loss=1.0):
        module = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.zeros_(module.weight)
        super().__init__(module, {}, Schedule(len(scores), patience, learning_rate=0.5))
        self.scores = scores
        self.loss = loss

    @property
    def count(self):
        return int(self.module.weight.item())

    def steps(self, epoch, learning_rate):
        return [self.step] * STEPS

    def step(self):
        self.module.weight.data += 1
        return self.loss

    def validate(self):
        return self.scores[self.count // STEPS - 1]


def run(trainer, path=None, owner="a", report=lambda *_: None):
    return train(trainer, Checkpoint(path, owner, every=0), report)


def test_it_stops_when_patience_runs_out_and_keeps_the_first_best_epoch():
    trainer = Counter([0.5, 0.7, 0.7, 0.6, 0.9])
    assert [epoch.micro_f1 for epoch in run(trainer)] == [0.5, 0.7, 0.7, 0.6]
    assert trainer.count == 2 * STEPS
    assert not trainer.module.training


def test_with_no_validation_it_keeps_the_last_epoch():
    trainer = Counter([None] * 5)
    assert len(run(trainer)) == 5
    assert trainer.count == 5 * STEPS


def test_divergence_names_the_setting_to_lower():
    with pytest.raises(ModelError, match=r"diverged in epoch 1: lower learning_rate from 0\.5"):
        run(Counter([None], loss=math.nan))


@pytest.mark.parametrize(("owner", "epochs_left"), [("a", [3]), ("another", [1, 2, 3])])
def test_it_resumes_from_its_own_checkpoint_with_the_best_weights(tmp_path, owner, epochs_left):
    def kill_after_two(done, total, detail):
        if done == 2:
            raise InterruptedError

    path = tmp_path / "state.npz"
    scores = [0.9, 0.1, 0.2]
    with pytest.raises(InterruptedError):
        run(Counter(scores), path, report=kill_after_two)

    reported = []
    trainer = Counter(scores)
    curve = run(trainer, path, owner, lambda done, *_: reported.append(done))
    assert reported == epochs_left
    assert [epoch.micro_f1 for epoch in curve] == scores
    assert trainer.count == STEPS
