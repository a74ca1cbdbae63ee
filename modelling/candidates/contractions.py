"""Names that are shortened with full stops, as `W.Va.` is from `West Virginia`."""

import re

import pyarrow as pa
import pyarrow.compute as pc

MAX_PIECE_LETTERS = 5
MAX_PIECES = 4
"""Anything longer that ends in a full stop is a name at the end of a sentence."""

_PIECE = rf"[^\W\d_]{{1,{MAX_PIECE_LETTERS}}}"
_CONTRACTION = re.compile(rf"(?:{_PIECE}\.\s?){{1,{MAX_PIECES}}}")


def is_contraction(name: str) -> bool:
    """Return whether a name is a few short pieces, each of which ends in a full stop."""
    return name.endswith(".") and len(name) > 2 and bool(_CONTRACTION.fullmatch(name))


def may_stand_for(contraction: str, names: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return whether each name has a word for each piece, which may be shortened to that."""
    words = map(_pattern_of_word, re.findall(_PIECE, contraction))
    return pc.match_substring_regex(names, f"^{' '.join(words)}$", ignore_case=True)


def _pattern_of_word(piece: str) -> str:
    """A word is cut short, as in `Kan.`, or loses letters but keeps its last, as in `Fla.`."""
    with_gaps = r"\S*".join(piece)
    return rf"(?:{piece}\S*|{with_gaps})"
