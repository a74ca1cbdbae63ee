"""How names are compared."""

import re
from collections.abc import Iterable
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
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
_IS_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"})
"""Letters that Unicode does not take apart."""


def folded(names: Iterable[str]) -> list[str]:
    """Return names without case, accents, spaces or signs.

    A name folds to its folded words end to end. So a sign goes before Unicode can spell it out
    in letters, as it would `™` or `℃`.
    """
    plain = (
        name.lower().replace(" ", "")
        if name.isascii()
        else normalize("NFKD", "".join(WORD.findall(name))).casefold().translate(_PLAIN)
        for name in names
    )
    return [name if name.isalnum() else _NOT_LETTERS.sub("", name) for name in plain]


def fold(names: Texts) -> pa.ChunkedArray:
    """As `folded`, for a knowledge base's worth. ASCII is folded as one run of bytes."""
    pieces = names.chunks if isinstance(names, pa.ChunkedArray) else [names]
    return pa.chunked_array([_fold_piece(piece) for piece in pieces if len(piece)], pa.string())


def _fold_piece(names: pa.Array) -> pa.Array:
    lower = pc.ascii_lower(pa.concat_arrays([names]))  # A slice's buffers hold more than it.
    offsets = np.frombuffer(lower.buffers()[1], np.int32, len(names) + 1)
    letters = np.frombuffer(lower.buffers()[2] or b"", np.uint8, offsets[-1])
    kept = _IS_ALPHANUMERIC[letters]
    ends = np.append(np.int32(0), kept.cumsum(dtype=np.int32))[offsets]
    plain = pa.StringArray.from_buffers(len(names), pa.py_buffer(ends), pa.py_buffer(letters[kept]))
    is_other = pc.invert(pc.string_is_ascii(names))
    others = pa.array(folded(names.filter(is_other).to_pylist()), pa.string())
    return pc.replace_with_mask(plain, is_other, others)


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
