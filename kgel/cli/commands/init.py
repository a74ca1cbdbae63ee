"""`kgel init`: write a new project."""

import json
import re
import shlex
import shutil
from pathlib import Path
from string import Template

from kgel.config.location import DEFAULT_FILE
from kgel.config.settings import WIKI_NAME
from kgel.errors import ProjectError

SAMPLE = Path(__file__).parents[2] / "sample"


def write_project(folder: Path | None, mulrel: Path | None, wiki: str | None = None) -> None:
    """Write a project for a wiki, or for mulrel-nel's data, or else a copy of the sample."""
    if wiki is not None and (mulrel or not re.fullmatch(WIKI_NAME, wiki)):
        raise ProjectError("--wiki takes a name such as simplewiki or dewiki, and no --mulrel")
    if folder is None:
        if not wiki:
            raise ProjectError("name a folder for the project")
        folder = Path(wiki)
    is_sample = not (mulrel or wiki)
    names = [path.name for path in SAMPLE.iterdir()] if is_sample else [DEFAULT_FILE]
    if taken := [name for name in names if (folder / name).exists()]:
        raise ProjectError(f"{folder / taken[0]} exists already, and is left as it is")

    text = _settings(mulrel, wiki)
    folder.mkdir(parents=True, exist_ok=True)
    if is_sample:
        shutil.copytree(SAMPLE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    name_line = f'name = "{_escaped(folder.resolve().name)}"'
    text = re.sub(r"^name = .*", lambda _: name_line, text, count=1, flags=re.MULTILINE)
    (folder / DEFAULT_FILE).write_text(text, encoding="utf-8")
    print(f"Wrote {folder / DEFAULT_FILE}. Next: kgel build -p {shlex.quote(str(folder))}")


def _settings(mulrel: Path | None, wiki: str | None) -> str:
    """Return the text of the project's file."""
    if wiki:
        return Template(Path(__file__).with_name("wiki.toml").read_text()).substitute(wiki=wiki)
    if mulrel:
        return _for_mulrel(mulrel)
    return (SAMPLE / DEFAULT_FILE).read_text()


def _escaped(text: str) -> str:
    """Return the text as it stands between the quotes of a TOML string."""
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _for_mulrel(download: Path) -> str:
    """Return the settings for mulrel-nel's data, if the download has every file they name."""
    data = download / "data" if (download / "data/generated").is_dir() else download
    template = Path(__file__).with_name("mulrel.toml").read_text()
    paths = re.findall(r'"\$data/([^"]+)"', template)
    if missing := [path for path in paths if not (data / path).exists()]:
        raise ProjectError(f"{download} is not mulrel-nel's data: it has no {missing[0]}")
    return Template(template).substitute(data=_escaped(str(data.resolve())))
