"""The manual is current, and its commands work."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer

from docs.generate import PAGES
from kgel.cli.app import app
from tests.projects import ROOT, kgel

TEXTS = {path: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
BLOCK = re.compile(r"(<!-- Not run: .*? -->\n)?```(\w*)\n((?s:.*?))```")


def queries_in(name):
    return [code for _, kind, code in BLOCK.findall(TEXTS[ROOT / "docs" / name]) if kind == "sql"]


def script_of(text):
    """A page's blocks as one shell script. A `console` block must print what it shows."""

    def compared(code):
        command, _, output = code.removeprefix("$ ").rstrip("\n").partition("\n")
        return f'test "$({command})" = {shlex.quote(output)}\n'

    forms = {
        "sh": str,
        "python": lambda code: f"python -c {shlex.quote(code)}\n",
        "sql": lambda code: f"kgel sql {shlex.quote(code)}\n",
        "console": compared,
    }
    blocks = BLOCK.findall(text)
    return "".join(forms[kind](code) for skip, kind, code in blocks if kind in forms and not skip)


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert TEXTS[ROOT / "docs" / name] == PAGES[name](), "run `python -m docs.generate`"


def test_links_lead_to_a_file_and_a_heading():
    for path, text in TEXTS.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / name).resolve() if name else path
            assert target.exists(), f"{path.name}: {name}"
            headings = re.findall(r"(?m)^#+ (.*)", TEXTS.get(target, ""))
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert not anchor or anchor in anchors, f"{path.name}: {name}#{anchor}"


def test_each_equation_leads_to_a_function():
    names = re.findall(r"`((?:kg|modelling|etl)\.[\w.]+)`", "".join(TEXTS.values()))
    assert len(names) > 15
    assert all(callable(resolve_name(name)) for name in names)


def test_every_option_that_is_shown_exists():
    commands = typer.main.get_command(app).commands
    manual = "".join(TEXTS.values())
    shown = re.findall(r"(?m)(?:`|^|\| )(?:kgel|\./run) ([a-z]+)([^`\n#|]*)", manual)
    known = [(name, rest) for name, rest in shown if name in commands and name != "airflow"]
    assert {name for name, _ in known} == commands.keys() - {"airflow"}
    for name, rest in known:
        options = {one for parameter in commands[name].params for one in parameter.opts}
        assert set(re.findall(r"(?<= )\[?(--?[a-z-]+)", rest)) <= options, f"{name}{rest}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "sample"
    kgel("init", folder)
    kgel("build", "-p", folder)
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "run").symlink_to(Path(sys.executable).with_name("kgel"))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in TEXTS if script_of(TEXTS[p])], ids=lambda p: p.name)
def test_a_pages_commands_run_in_the_sample_project(built, tmp_path, page):
    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", script_of(TEXTS[page])],
        cwd=shutil.copytree(built, tmp_path / "sample", symlinks=True),
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "new_state=failed" not in done.stdout + done.stderr


def test_each_file_of_the_code_that_is_named_exists():
    packages = "dags|etl|kg|kgel|kgel_common|modelling|tests|warehouse"
    manual = BLOCK.sub("", "".join(TEXTS.values()))
    named = set(re.findall(rf"`((?:{packages})/[\w/.]*)`", manual))
    examples = set(re.findall(r"as\s`(\S+\.py)`", manual))
    assert len(named) > 15
    assert [name for name in sorted(named - examples) if not (ROOT / name).exists()] == []
