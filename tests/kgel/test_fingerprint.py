"""What a fingerprint counts, on small programs. Their entry point is `build` in `kg/stage.py`."""

from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

from kgel.pipeline.fingerprint import disk_cache
from kgel.pipeline.fingerprint.definitions import Codebase
from kgel.pipeline.fingerprint.reach import EntryPoints, Reach
from kgel.pipeline.fingerprint.source import Source

PROGRAM = {
    "kg/__init__.py": "from kg import reexported\nfrom .starred import *",
    "kg/reexported.py": "def again(): return 'again'",
    "kg/starred.py": "def star(): return 'star'",
    "kg/stage.py": """
        import kg.deep.leaf
        import numpy as np
        from typing import cast
        from kg import constants as c, plugin, reexported, star
        from kg.classes import Network, Plain, Record
        from kg.registry import FORMATS, LINKERS
        from kg.sql import folder_query, query
        from .helpers import scale, shadowed, table

        def build(job, low: int = 1, *, high=2):
            from kg.lazy import late
            total = scale(low) + late() + c.USED + c.LEFT + c.GROWN + kg.deep.leaf.LEAF
            shadowed = [table for table in table.parts]
            plain: Plain = Plain()
            print(plain.called(), getattr(plain, "by_string"), Network(), Record, plugin)
            print(star(), reexported.again(), query(), folder_query("a"), job.handed())
            print(FORMATS, LINKERS)
            try:
                return np.sum(cast(int, total - high), shadowed)
            except ValueError as error:
                return type(error).__name__
        """,
    "kg/helpers.py": """
        import csv
        csv.field_size_limit(100)
        table = "outer table"
        shadowed = "never read"
        def scale(x, factor=3): return x * factor
        def unused(): return "unused"
        @register(int)
        def _registered(): return "registered"
        if __name__ == "__main__": print("as a script")
        """,
    "kg/lazy.py": "def late(): return 'late'",
    "kg/plugin.py": "def anything(): return 'anything'",
    "kg/deep/leaf.py": "LEAF = 'leaf'",
    "kg/constants.py": """
        USED = "used"
        SPARE = "spare"
        LEFT, RIGHT = "left", "right"
        GROWN = ["seed"]
        GROWN += ["growth"]
        """,
    "kg/classes.py": """
        from dataclasses import dataclass
        from typing import ClassVar
        import msgspec, torch

        class Base:
            def inherited(self): return "inherited"
        @dataclass
        class Plain(Base):
            size: int = 4
            def __len__(self): return 5
            def called(self): return self.inherited()
            def by_string(self): return "a string"
            def idle(self): return "idle"
        class Network(torch.nn.Module):
            def extra_repr(self): return "hook"
        class Record(msgspec.Struct):
            number: float
        class Job:
            spare_field = "spare field"
            def handed(self): return "handed over"
        """,
    "kg/registry.py": """
        class FirstConfig: rounds = "first config"
        class SecondConfig: rounds = "second config"
        LINKERS = {FirstConfig: "kg.linkers:First", SecondConfig: "kg.linkers:Second"}
        FORMATS = ["kg.formats:FORMAT"]
        """,
    "kg/formats.py": "FORMAT = 'listed by name'",
    "kg/linkers.py": """
        class First:
            def __init__(self): print("first linker")
        class Second:
            def __init__(self): print("second linker")
        """,
    "kg/sql/__init__.py": """
        from pathlib import Path
        def folder_query(name): return (Path(__file__).parent / f"{name}.sql").read_text()
        from kg.queries import query
        """,
    "kg/sql/a.sql": "SELECT 'in a folder'",
    "kg/queries.py": '''
        from pathlib import Path
        def query():
            inline = f"""
                SELECT {1} AS inline_column FROM t
            """
            return Path(__file__).with_suffix(".sql").read_text(), inline, "two  spaces"
        ''',
    "kg/queries.sql": "SELECT a, '-- not  a comment' FROM t -- a comment\n",
    "kg/other.sql": "SELECT 'unread'",
}
ENTRIES = EntryPoints(
    ("kg.stage:build",), ("kg.linkers:First", "kg.formats:FORMAT"), ("kg.classes:Job",)
)


def fingerprint(*replacements, program=PROGRAM):
    """Return the program's fingerprint, after replacing each old text with the new throughout."""
    files = {path: dedent(text) for path, text in program.items()}
    for old, new in replacements:
        assert any(old in text for text in files.values()), old
        files = {path: text.replace(old, new) for path, text in files.items()}
    source = Source({path: text.encode() for path, text in files.items()})
    return Reach(Codebase(source), ENTRIES).fingerprint()


@pytest.mark.parametrize(
    "text",
    [
        *("'late'", "'leaf'", "'star'", "'again'", "'anything'", '"used"', '"growth"'),
        *('"outer table"', '"registered"', '"inherited"', '"a string"', '"hook"', '"handed over"'),
        *('"first linker"', '"first config"', "'in a folder'", "'listed by name'"),
    ],
)
def test_a_value_that_can_be_reached_counts(text):
    assert fingerprint((text, "'changed'")) != fingerprint()


@pytest.mark.parametrize(
    "text",
    [
        *('"unused"', '"spare"', '"never read"', '"idle"', '"spare field"', '"as a script"'),
        *('"second linker"', '"second config"', "'unread'"),
    ],
)
def test_a_value_that_cannot_be_reached_does_not(text):
    assert fingerprint((text, "'changed'")) == fingerprint()


@pytest.mark.parametrize(
    "replacement",
    [
        ("factor=3", "factor=4"),
        ("factor=3", "factor=3.0"),
        ("factor", "gain"),  # A caller may name a parameter.
        ("total - high", "high - total"),
        ("np.sum", "np.mean"),
        ("import numpy as np", "import cupy as np"),
        ("LEFT, RIGHT", "RIGHT, LEFT"),
        ("field_size_limit(100)", "field_size_limit(200)"),
        ("return 5", "return 6"),
        ("size: int = 4", "size = 4"),
        ("size: int", "size: ClassVar[int]"),
        ("number: float", "number: str"),
        ("low: int", "low: tl.constexpr"),
        ("@dataclass", "@dataclass(frozen=True)"),
        ("SELECT a,", "SELECT b,"),
        ("not  a comment", "not a comment"),
        ("inline_column", "other_column"),
        ("two  spaces", "two spaces"),
    ],
)
def test_a_change_of_behaviour_counts(replacement):
    assert fingerprint(replacement) != fingerprint()


@pytest.mark.parametrize(
    "replacements",
    [
        [("total", "amount")],
        [("error", "fault")],
        [("[table for table in", "[part for part in")],
        [("scale", "multiply")],
        [("USED", "IN_USE")],
        [("low: int", "low: 'float'"), ("plain: Plain", "plain"), ("size: int", "size: float")],
        [("cast(int, total - high)", "total - high")],
        [("import numpy as np", "from numpy import sum as add"), ("np.sum", "add")],
        [("c.USED", "USED"), ("from kg.lazy", "from kg.constants import USED\n    from kg.lazy")],
        [("-- a comment", "/* another */"), ("SELECT a,", "SELECT\n  a ,")],
        [("AS inline_column", "AS  inline_column -- A comment.\n")],
        [('SecondConfig: "kg.linkers:Second"', 'SecondConfig: "kg.a:B", int: "kg.c:D"')],
    ],
)
def test_another_spelling_does_not(replacements):
    assert fingerprint(*replacements) == fingerprint()


def test_a_functions_name_counts_where_code_reads_it():
    reading = ("scale(low)", "scale.__name__")
    assert fingerprint(reading, ("scale", "multiply")) != fingerprint(reading)


def test_functions_that_call_each_other_are_told_apart():
    program = {
        "kg/stage.py": """
            def build(): return even(1), odd(1)
            def even(n): return n == 0 or odd(n - 1)
            def odd(n): return n != 0 and even(n - 1)
            """
    }
    assert fingerprint(("or odd(", "or even("), program=program) != fingerprint(program=program)


SWAPPABLE = {
    "kg/__init__.py": "",
    "kg/models/__init__.py": "import torch\ntorch.set_default_dtype(torch.float32)",
    "kgel_common/devices.py": "def batch_size(): return 64",
    "kg/models/parts.py": """
        import re
        from dataclasses import dataclass
        from functools import cache

        LOW = 1
        HIGH = 2
        WORD = re.compile("[a-z]+")
        RELATIONS = {"type": "kg:type"}
        def first(x): return x + 1
        def second(x): return x - 1
        class Left:
            def side(self): return "left"
        class Right:
            def side(self): return "right"
        @dataclass
        class Settings(Left):
            rate: float = 0.1
            decay: float = 0.2
        @cache
        def combine(a, b): return first(a) * LOW + second(b) * HIGH
        """,
    "kg/stage.py": """
        from kg.models.parts import RELATIONS, WORD, Right, Settings, combine
        from kgel_common.devices import batch_size
        def build(x, y):
            return combine(x, y), Settings(x).side(), Right(), WORD, RELATIONS, batch_size()
        """,
}


@pytest.mark.parametrize(
    "replacements",
    [
        [("LOW = 1", "LOW = 2"), ("HIGH = 2", "HIGH = 1")],
        [("* LOW + second(b) * HIGH", "* HIGH + second(b) * LOW")],
        [("first(a) * LOW + second(b)", "second(a) * LOW + first(b)")],
        [("combine(x, y)", "combine(y, x)")],
        [("combine(a, b)", "combine(b, a)")],
        [("Settings(Left)", "Settings(Right)")],
        [("@cache\n", "")],
        [("0.1", "0.3")],
        [
            (
                "rate: float = 0.1\n    decay: float = 0.2",
                "decay: float = 0.2\n    rate: float = 0.1",
            )
        ],
        [("[a-z]+", "[a-z]*")],
        [("kg:type", "kg:class")],  # A prefixed name of RDF's, which only looks like code to load.
        [("float32", "float64")],  # A package's file runs before any of its modules.
        [("return 64", "return 32")],  # Only the choice of a device is exempt.
    ],
)
def test_a_change_that_keeps_the_shape_of_the_code_counts(replacements):
    assert fingerprint(*replacements, program=SWAPPABLE) != fingerprint(program=SWAPPABLE)


def test_the_disk_cache_is_kept_by_version_and_may_be_damaged_or_unwritable(tmp_path, monkeypatch):
    def cached(version, value):
        return disk_cache.cached_on_disk("name", version, lambda: value)

    (tmp_path / "file").touch()
    monkeypatch.setattr(disk_cache, "_BESIDE_BYTECODE", tmp_path / "file/folder")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(cached, ["1"] * 20, ["first"] * 20)) == {"first"}
    assert cached("1", "not computed") == "first"
    assert cached("2", "second") == "second"

    [file] = (tmp_path / "cache/kgel/fingerprints").iterdir()
    for damage in ("", "[]", '["2", null]'):
        file.write_text(damage)
        assert cached("2", "again") == "again"

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert cached("2", "not kept") == "not kept"
