"""How names are compared."""

import re
from collections.abc import Iterable
from typing import TypeAlias
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

Texts: TypeAlias = pa.Array | pa.ChunkedArray
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e"
WORD = re.compile(rf"(?:[^\W_{UNSPACED}]++|[{MARKS}])++|[{UNSPACED}]")
"""A run of letters and digits, or one character of a script written without spaces."""
QUALIFIED = r"^(.+?)( \(.*\)|, .*)$"
"""Its first group is the name without its qualifier."""
STEM = 6
"""Words that agree in this many letters are one term."""
_NOT_LETTERS = re.compile(r"[\W_]+")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"})
"""Letters that Unicode does not take apart."""


def folded(names: Iterable[str]) -> list[str]:
    """Names without case, accents, spaces or punctuation."""
    plain = (
        name.lower().replace(" ", "")
        if name.isascii()
        else normalize("NFKD", name).casefold().translate(_PLAIN)
        for name in names
    )
    return [name if name.isalnum() else _NOT_LETTERS.sub("", name) for name in plain]


def fold(names: Texts) -> pa.ChunkedArray:
    return pa.chunked_array([folded(names.to_pylist())], pa.string())


def capitals(names: Texts) -> pa.ChunkedArray:
    """`Bank of New York` as `bny`."""
    kept = ("".join(filter(str.isupper, name)) for name in names.to_pylist())
    return pa.chunked_array([folded(kept)], pa.string())


def unqualified(names: Texts) -> Texts:
    """`Mercury (planet)` as `Mercury`, and `Paris, Texas` as `Paris`."""
    return pc.replace_substring_regex(names, QUALIFIED, r"\1")


def initials(words: list[str]) -> str:
    """`Bank of New York` as `bny`. Nothing, for a name of one word."""
    letters = "".join(word[0] for word in words if not word[0].islower())
    return letters.lower() if len(letters) > 1 else ""
