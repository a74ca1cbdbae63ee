"""The fast ways to sort and group keys agree with numpy's own."""

import numpy as np
import pytest

from modelling.data.indices import firsts, grouped, pair_keys, stable_order


@pytest.mark.parametrize("count", [0, 1, 500])
@pytest.mark.parametrize("values", [(0, 1, 7), (0, 5, 2**31 - 1), (-1, 0, 3)])
def test_keys_are_ordered_and_grouped_as_numpy_does(count, values):
    keys = pair_keys(*np.random.default_rng(0).choice(values, (2, count)))
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
    assert firsts(keys).tolist() == first.tolist()
    assert [part.tolist() for part in grouped(keys)] == [first.tolist(), group.tolist()]
