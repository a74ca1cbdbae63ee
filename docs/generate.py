"""Write the pages that come from the code: `python -m docs.generate`."""

import ast
import inspect
import json
from dataclasses import MISSING, fields, is_dataclass
from itertools import pairwise
from pathlib import Path

from docs.generate_best import best_page
from etl.io.tables.options import TableOptions
from kg.config import RECIPES
from kgel.config import settings
from kgel.config.settings.components import DEFAULT_DETECTOR, DEFAULT_GENERATOR
from modelling.candidates.registry import GENERATORS
from modelling.components import config_class
from modelling.encoders.config import TypeWordConfig
from modelling.linkers.registry import LINKERS
from modelling.mentions.registry import DETECTORS
from warehouse.schema import catalog_tables as ct
from warehouse.schema import scores as score_tables
from warehouse.schema import tables
from warehouse.store import documents

DATA_SECTIONS = {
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
    "`[mention_word_vectors]`": settings.MentionWordVectors,
    "`[entity_vectors]`": settings.EntityVectors,
}
RUN_SECTIONS = {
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


def attribute_docs(settings_class):
    """Return the docstring under each field of a dataclass and of its bases, by name."""
    docs = {}
    for base in reversed([base for base in settings_class.__mro__ if is_dataclass(base)]):
        for item, after in pairwise(ast.parse(inspect.getsource(base)).body[0].body):
            if isinstance(item, ast.AnnAssign) and isinstance(after, ast.Expr):
                docs[item.target.id] = " ".join(after.value.value.split())
    return docs


def table(header, rows):
    """Return a table in Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(line) + " |\n" for line in lines)


def key_rows(settings_class):
    """Return a row for each documented field of a class: its key, its default and its meaning."""
    docs = attribute_docs(settings_class)
    rows = []
    for field in fields(settings_class):
        if field.name in docs and field.name != "kind":
            default = "" if field.default in (MISSING, None) else f"`{json.dumps(field.default)}`"
            rows.append([f"`{field.name}`", default, docs[field.name]])
    return rows


def section(title, rows):
    """Return a table of keys under its heading, or nothing if there are none."""
    return f"\n## {title}\n\n" + table(["Key", "Default", "Meaning"], rows) if rows else ""


def component_sections(name, registry, shared_rows):
    """Return the section of a table that has a `kind`, and then one for each kind's own keys."""
    kinds_of_class = {}
    for kind in registry:
        kinds_of_class.setdefault(config_class(registry, kind), []).append(f"`{kind}`")
    page = section(f"`[{name}]`", shared_rows)
    for settings_class, kinds in kinds_of_class.items():
        page += section(f"`[{name}]`: {', '.join(kinds)}", key_rows(settings_class))
    return page


def kind_row(registry, default, meaning):
    return ["`kind`", default, f"{meaning}: {', '.join(f'`{kind}`' for kind in registry)}."]


def settings_page():
    """Return settings.md."""
    detector = kind_row(DETECTORS, f'`"{DEFAULT_DETECTOR}"`', "The [detector](mentions.md)")
    generator = kind_row(GENERATORS, f'`"{DEFAULT_GENERATOR}"`', "The [generator](candidates.md)")
    linker = kind_row(LINKERS, "NAME", "The [linker](models.md)")
    recipes = [
        [f"`{name}`", ", ".join(f"`{key} = {json.dumps(value)}`" for key, value in recipe.items())]
        for name, recipe in RECIPES.items()
    ]
    parts = [
        SETTINGS,
        *(section(title, key_rows(keys)) for title, keys in DATA_SECTIONS.items()),
        component_sections("mentions", DETECTORS, [detector]),
        component_sections("candidates", GENERATORS, [generator]),
        component_sections("models.NAME", LINKERS, [linker, *key_rows(settings.Model)]),
        section("`[models.NAME.type_words]`", key_rows(TypeWordConfig)),
        *(section(title, key_rows(keys)) for title, keys in RUN_SECTIONS.items()),
        "\n## TransE's recipes\n\n",
        table(["Recipe", "Changes to the defaults"], recipes),
    ]
    return "".join(parts)


def views_page():
    """Return views.md."""
    shown = [(view, view.columns) for view in (*ct.RECORDED, ct.VIEW_FILES, ct.RUN_REJECTS)]
    shown += [(view, ct.as_view(view).columns) for view in (*tables.VIEWS, *score_tables.VIEWS)]
    shown += [(view, view.columns) for view in documents.VIEWS]
    shown += [(view, view.columns) for view in ct.DERIVED_WITH_HISTORY + ct.DERIVED]
    macros = table(["Macro", "Rows"], [[f"`{name}`", doc] for name, doc in ct.MACROS.items()])
    return f"{VIEWS}\n{macros}" + "".join(
        f"\n## {view.name}\n\n{view.doc}\n\n"
        + table(["Column", "Type", "Meaning"], [[f"`{c.name}`", c.type, c.doc] for c in columns])
        for view, columns in shown
    )


PAGES = {"best.md": best_page, "settings.md": settings_page, "views.md": views_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
