"""Random inputs for the tests of both devices' kernels."""

from hypothesis import strategies as st

from kg.config import TransEConfig

seeds = st.integers(0, 2**32 - 1)
configs = st.builds(
    TransEConfig,
    dim=st.integers(2, 20),
    norm=st.sampled_from([1, 2]),
    gamma=st.sampled_from([1.0, 6.0]),
    loss=st.sampled_from(["adversarial", "margin"]),
    temperature=st.sampled_from([0.5, 2.0]),
    optimizer=st.sampled_from(["adagrad", "sgd"]),
    unit_length=st.booleans(),
    batch_size=st.integers(1, 30),
    negatives=st.integers(1, 19),
)
