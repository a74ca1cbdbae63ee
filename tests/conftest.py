import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.projects import Project

os.environ.setdefault("TRITON_INTERPRET", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
for name in ("KGEL_PROJECT", "KGEL_WORKSPACE", "KGEL_SET", "KGEL_CONTACT"):
    os.environ.pop(name, None)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("KGEL_DATA"):
        pytest.skip("KGEL_DATA is not set, so there is no real data to test on")
    return Path(os.environ["KGEL_DATA"]).resolve()


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def project(tmp_path):
    """A fresh copy of the sample project."""
    return Project.sample(tmp_path / "sample")


@pytest.fixture
def gpu():
    """A pretend CUDA GPU, with its counts of launches, waits and copies."""
    from tests.pretend_cuda import pretend_cuda

    with pretend_cuda() as device:
        yield device


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
