import json

import pytest

from kgel_common.errors import ModelError
from modelling import model_files
from modelling.linkers.interface import TrainingResult
from modelling.linkers.prior.config import PriorConfig
from modelling.upgrade import FORMAT


def test_a_newer_format_asks_for_an_upgrade_whatever_its_other_files_are(tmp_path):
    (tmp_path / model_files.CARD).write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(ModelError, match="upgrade kgel"):
        model_files.load(tmp_path)


def test_a_model_without_its_weights_is_incomplete(tmp_path):
    model_files.save(tmp_path, PriorConfig(), 1, TrainingResult())
    (tmp_path / model_files.WEIGHTS).unlink()
    with pytest.raises(ModelError, match=f"damaged or incomplete.*{model_files.WEIGHTS}"):
        model_files.load(tmp_path)
