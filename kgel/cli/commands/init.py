"""`kgel init`"""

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
    if wiki is not None and (mulrel or not re.fullmatch(WIKI_NAME, wiki)):
        raise ProjectError("--wiki takes a name such as simplewiki or dewiki, and no --mulrel")
    if not (folder := folder or (Path(wiki) if wiki else None)):
        raise ProjectError("name a folder for the project")
    names = [DEFAULT_FILE] if mulrel or wiki else [path.name for path in SAMPLE.iterdir()]
    if taken := [name for name in names if (folder / name).exists()]:
        raise ProjectError(f"{folder / taken[0]} exists already, and is left as it is")
    if wiki:
        text = Template(Path(__file__).with_name("wiki.toml").read_text()).substitute(wiki=wiki)
    else:
        text = _for_mulrel(mulrel) if mulrel else (SAMPLE / DEFAULT_FILE).read_text()
    folder.mkdir(parents=True, exist_ok=True)
    if not (mulrel or wiki):
        shutil.copytree(SAMPLE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    name = f"name = {_quoted(folder.resolve().name)}"
    text = re.sub(r"^name = .*", lambda _: name, text, count=1, flags=re.M)
    (folder / DEFAULT_FILE).write_text(text, encoding="utf-8")
    print(f"Wrote {folder / DEFAULT_FILE}. Next: kgel build -p {shlex.quote(str(folder))}")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _for_mulrel(download: Path) -> str:
    data = download / "data" if (download / "data/generated").is_dir() else download
    template = Path(__file__).with_name("mulrel.toml").read_text()
    paths = re.findall(r'"\$data/([^"]+)"', template)
    if missing := [path for path in paths if not (data / path).exists()]:
        raise ProjectError(f"{download} is not mulrel-nel's data: it has no {missing[0]}")
    return Template(template).substitute(data=_quoted(str(data.resolve()))[1:-1])
