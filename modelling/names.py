"""How names are compared."""

import re
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Texts: TypeAlias = pa.Array | pa.ChunkedArray
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e"
WORD = re.compile(rf"(?:[^\W_{UNSPACED}]++|[{MARKS}])++|[{UNSPACED}]")
"""A run of letters and digits, or one character of a script written without spaces."""
STEM = 6
"""Words that agree in this many letters are one term."""
_PLAIN = {"ß": "ss", "ς": "\u03c3", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"}
"""Letters that Unicode does not take apart."""


def fold(names: Texts) -> Texts:
    """Names without case, accents, spaces or punctuation."""
    names = pc.utf8_lower(pc.utf8_normalize(names, "NFKD"))
    for letter, plain in _PLAIN.items():
        names = pc.replace_substring(names, letter, plain)
    return pc.replace_substring_regex(names, r"[^\pL\pN]+", "")


def folded(names: list[str]) -> list[str]:
    return fold(pa.array(names, pa.string())).to_pylist()


def capitals(names: Texts) -> Texts:
    """`Bank of New York` as `bny`."""
    return fold(pc.replace_substring_regex(names, r"\P{Lu}+", ""))


def unqualified(names: Texts) -> Texts:
    """`Mercury (planet)` as `Mercury`, and `Paris, Texas` as `Paris`."""
    return pc.replace_substring_regex(names, r"^(.+?)( \(.*\)|, .*)$", r"\1")


def initials(words: list[str]) -> str:
    """`Bank of New York` as `bny`. Nothing, for a name of one word."""
    letters = "".join(word[0] for word in words if not word[0].islower())
    return letters.lower() if len(letters) > 1 else ""
