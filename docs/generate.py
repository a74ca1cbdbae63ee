"""Write the pages that come from the code: `python -m docs.generate`."""

import ast
import inspect
import json
from dataclasses import MISSING, fields, is_dataclass
from itertools import pairwise
from pathlib import Path

from etl.io.tables.options import TableOptions
from kg.config import RECIPES
from kgel.config import settings
from modelling.encoders.config import TypeWordConfig
from modelling.linkers.rsvn.config import RsvnConfig
from warehouse.schema import catalog_tables as ct
from warehouse.schema import tables
from warehouse.store import documents

SECTIONS = {
    "Top level": settings.Project,
    "`[corpora.NAME]`": settings.Corpus,
    "`[knowledge_base]`": settings.KnowledgeBase,
    "`[mapping]`": settings.Mapping,
    "`[wiki]`": settings.Wiki,
    "`[wikidata]`": settings.Wikidata,
    "`[graph]`": settings.Graph,
    "A table's settings, such as `[graph.tables.NAME]`": TableOptions,
    "`[transe]`": settings.TransE,
    "`[word_vectors]`": settings.WordVectors,
    "`[mention_word_vectors]`": settings.VectorFile,
    "`[entity_vectors]`": settings.EntityVectors,
    "`[models.NAME]`, of any kind": settings.AnyModel,
    "`[models.NAME]`: `best`": settings.BestModel,
    "`[models.NAME]`: `kgel`, `ment-norm` and `rel-norm`": settings.CrfModel,
    "`[models.NAME.type_words]`": TypeWordConfig,
    "`[models.NAME]`: `rsvn`": RsvnConfig,
    "`[checks]`": settings.Checks,
    "`[promotion]`": settings.Promotion,
    "`[annotate]`": settings.Annotate,
    "`[alerts]`": settings.Alerts,
    "`[timeouts]`": settings.Timeouts,
}
SETTINGS = """# Settings

<!-- Written by `python -m docs.generate`. -->

A project is one TOML file. An unknown key is an error. `--set section.key=value` changes a
setting for one run, which may make that run an [experiment](running.md#experiments).

- A path starts from the file's folder. One that begins with a `$VARIABLE`, or is given with
  `--set`, starts from the working folder. `""` takes an optional path back.
- `[linker]` holds settings for every model whose kind has them. A model's own table overrides it.
- A model's `sweep` turns it into one model for each combination of values:
  `sweep = { alpha = [0.5, 0.9], "transe.dim" = [100, 300] }` makes `NAME_alpha-0.5_dim-100` and
  three more. It takes any of a model's keys, with those under its `transe`, `entity_vectors` and
  `type_words`.
"""
VIEWS = """# Views

<!-- Written by `python -m docs.generate`. -->

The views from `entities` to `mistakes` show what was last published, and each has a twin,
`NAME_history`, for every run that published. [The warehouse](warehouse.md) has queries.
"""


def attribute_docs(kind):
    docs = {}
    for base in reversed([base for base in kind.__mro__ if is_dataclass(base)]):
        for item, after in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(item, ast.AnnAssign) and isinstance(after, ast.Expr):
                docs[item.target.id] = after.value.value
    return docs


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(line) + " |\n" for line in lines)


def settings_page():
    page = SETTINGS
    for title, kind in SECTIONS.items():
        docs = attribute_docs(kind)
        rows = [
            [
                f"`{f.name}`",
                "" if f.default in (MISSING, None) else f"`{json.dumps(f.default)}`",
                docs[f.name],
            ]
            for f in fields(kind)
            if f.name in docs and (kind is settings.AnyModel or f.name not in ("kind", "seeds"))
        ]
        page += f"\n## {title}\n\n" + table(["Key", "Default", "Meaning"], rows)
    recipes = [
        [f"`{name}`", ", ".join(f"`{key} = {json.dumps(value)}`" for key, value in recipe.items())]
        for name, recipe in RECIPES.items()
    ]
    return (
        page + "\n## TransE's recipes\n\n" + table(["Recipe", "Changes to the defaults"], recipes)
    )


def views_page():
    shown = [(view, view.columns) for view in (*ct.RECORDED, ct.VIEW_FILES, ct.RUN_REJECTS)]
    shown += [(view, ct.as_shown(view).columns) for view in tables.VIEWS]
    shown += [(view, view.columns) for view in documents.VIEWS]
    shown += [(view, view.columns) for view in ct.DERIVED_WITH_HISTORY + ct.DERIVED]
    macros = table(["Macro", "Rows"], [[f"`{name}`", doc] for name, doc in ct.MACROS.items()])
    return f"{VIEWS}\n{macros}" + "".join(
        f"\n## {view.name}\n\n{view.doc}\n\n"
        + table(["Column", "Type", "Meaning"], [[f"`{c.name}`", c.type, c.doc] for c in columns])
        for view, columns in shown
    )


PAGES = {"settings.md": settings_page, "views.md": views_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
