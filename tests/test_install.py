"""kgel as others install it, far from the checkout."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.environments import new_environment, pip, without_kgel
from tests.projects import ROOT, copy_of_the_code


@pytest.fixture
def source(tmp_path):
    """A repository of the checkout's files, as they are now."""
    folder = copy_of_the_code(tmp_path / "source")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    return folder


def wheel_of(source):
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", source / "dist", source]
    subprocess.run(command, check=True)
    return next((source / "dist").glob("kgel-*.whl"))


def check_the_demo(python, folder):
    def kgel(*arguments):
        done = subprocess.run(
            [python.with_name("kgel"), *arguments], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    for package in ("etl", "dags"):  # The user's own, which must hide nothing.
        (folder / package).mkdir(parents=True)
        (folder / package / "__init__.py").touch()
    printed = kgel("demo").splitlines()
    scores = {line.split()[0]: float(line.split()[1]) for line in printed[2:7]}
    assert min(scores["kgel"], scores["best"]) >= scores["prior"] + 20
    assert "rsvn" in scores
    [report] = folder.glob("demo-workspace/reports/*.html")
    assert str(report) in "".join(printed)
    assert str(folder / "demo-workspace/warehouse.duckdb") in "".join(printed)
    assert len(kgel(*shlex.split(printed[-1])[1:]).splitlines()) == 2 + 5

    query = """
        SELECT count(DISTINCT upstream_run_id) AS runs, count(DISTINCT file) AS files,
            bool_and(file LIKE '%site-packages%') AS installed
        FROM metrics JOIN lineage USING (run_id, model) WHERE model = 'kgel'
    """
    found = kgel("sql", query, "--format", "json", "--workspace", "demo-workspace")
    assert json.loads(found) == [{"runs": 3, "files": 13, "installed": True}]


@pytest.mark.slow
def test_the_demo_from_a_wheel_beats_the_prior_and_its_query_runs(source, tmp_path):
    python = without_kgel(tmp_path / "environment")
    pip(python, "install", "--no-deps", "--ignore-installed", wheel_of(source))
    check_the_demo(python, tmp_path / "elsewhere")


@pytest.mark.slow
def test_the_demo_from_a_git_url_in_an_environment_with_nothing_in_it(source, tmp_path):
    python = new_environment(tmp_path / "environment")
    pip(python, "install", "-c", ROOT / "constraints.txt", f"git+{source.as_uri()}")
    check_the_demo(python, tmp_path / "elsewhere")
