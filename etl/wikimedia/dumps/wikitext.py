"""Wikitext as plain text with its links, many pages at a time.

Templates are dropped, not expanded, and so are tables, references and pictures. Control
characters, which XML cannot hold, stand in for brackets along the way.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.titles import unescape

DEEPEST = 40
"""Templates within templates. Any deeper are left as text."""
LONG_PAGE = 100_000
"""Bytes."""
_OPEN, _CLOSE, _LINK, _END, _CUT = "\x01", "\x02", "\x03", "\x04", "\x05"
_OPAQUE = (
    "ref references gallery math chem timeline score imagemap source syntaxhighlight pre nowiki "
    "mapframe"
)
_HIDDEN = "|".join(
    [r"<!--.*?(?:-->|$)", "<(?:ref|references|nowiki)(?: [^<>]*)?/>"]
    + [rf"<{tag}(?:\s[^<>]*)?>.*?</{tag}\s*>" for tag in _OPAQUE.split()]
)
_OPENING, _CLOSING = (
    re.compile(tag.format("|".join(_OPAQUE.split())), re.I | re.A)
    for tag in (r"<({})(?:\s[^<>]*)?>", r"</({})\s*>")
)
_PICTURE = (
    r"[^|\x03\x04]*\.(?i:jpe?g|png|svg|gif|tiff?|webp|og[gva]|webm|pdf)\s*(?:\|[^\x04]*)?\x04"
)
_LANGUAGE = r"(?:[a-z]{2,3}(?:-[a-z-]+)?|simple):"
_TIDY = (
    (r"''+|</?[a-zA-Z][^<>\n]*>|__\p{Lu}+__|(?m:^(?:[*#:;=]+|----+) *| *=+ *$)", ""),
    (r" ?\([\s,;]*\)", ""),
    (r"\s*\n\s*", "\n"),
    (r"[ \t]{2,}", " "),
)


def plain_text(pages: pa.Array, unseen: Iterable[str]) -> tuple[pa.Array, pa.Table]:
    """The texts; and each link's `page`, `start_offset`, `end_offset`, `anchor` and `target`.

    Links into the namespaces `unseen`, those of files and categories, leave no text.
    """
    is_long = pc.greater(pc.binary_length(pages), LONG_PAGE)
    text = pc.replace_substring_regex(
        _changed(pages, is_long, _without_unclosed), f"(?is){_HIDDEN}", ""
    )
    text = _without_nested(_bracketed(text, "{{", "}}"))
    text = pc.replace_substring_regex(text, r"(?m)^[ :]*\{\|", _OPEN)
    text = _without_nested(pc.replace_substring_regex(text, r"(?m)^ *\|\}", _CLOSE))

    text = pc.replace_substring_regex(text, r"\[(?:https?:|ftp:)?//[^\s\]]* ?([^\[\]\n]*)\]", r"\1")
    # A link that holds links is a picture with a caption.
    text = pc.replace_substring_regex(
        text, r"\[\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\]", rf"{_LINK}\1{_END}"
    )
    text = _without_nested(_bracketed(text, "[[", "]]"))
    prefixes = "|".join(re.escape(name).replace(r"\ ", "[ _]") for name in unseen)
    by_prefix = rf"\s*(?:(?i:{prefixes})\s*:|{_LANGUAGE})[^\x04]*\x04"
    text = pc.replace_substring_regex(text, rf"\x03(?:{by_prefix}|{_PICTURE})", "")
    for pattern, replacement in _TIDY:
        text = pc.replace_substring_regex(text, pattern, replacement)

    # Letters straight after a link are part of it.
    text = pc.replace_substring_regex(text, r"\x03:?([^\x03\x04|]*)\x04", rf"{_LINK}\1|\1{_END}")
    link = r"\x03([^\x03\x04|]*)\|([^\x03\x04]*)\x04(\p{Ll}*)"
    text = pc.replace_substring_regex(text, link, rf"{_CUT}\1{_CUT}\2\3{_CUT}")
    return _taken_apart(
        pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[\x03\x04]", ""))
    )


def _changed(texts: pa.Array, which: pa.Array, change: Callable[[str], str]) -> pa.Array:
    if not which.true_count:
        return texts
    changed = pa.array(map(change, texts.filter(which).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, which, changed)


def _without_unclosed(page: str) -> str:
    """Each tag that is never closed would cost a search to the end of the page."""
    last = {tag[1].lower(): tag.start() for tag in _CLOSING.finditer(page)}
    return _OPENING.sub(lambda tag: tag[0] * (tag.start() < last.get(tag[1].lower(), 0)), page)


def _bracketed(text: pa.Array, opening: str, closing: str) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(text, opening, _OPEN), closing, _CLOSE)


def _without_nested(text: pa.Array) -> pa.Array:
    """From the inside out. A bracket with no partner is dropped alone."""
    for _ in range(DEEPEST):
        before, text = text.nbytes, pc.replace_substring_regex(text, r"\x01[^\x01\x02]*\x02", "")
        if text.nbytes == before:
            break
    return pc.replace_substring_regex(text, r"[\x01\x02]", "")


def _taken_apart(text: pa.Array) -> tuple[pa.Array, pa.Table]:
    """Each page's pieces are text, target, anchor, text, and so on."""
    split = pc.split_pattern(text, _CUT)
    offsets, pieces = split.offsets.to_numpy(), split.flatten()
    pieces = _changed(pieces, pc.match_substring(pieces, "&"), unescape)

    page = pc.list_parent_indices(split).to_numpy()
    is_target = (np.arange(len(pieces)) - offsets[page]) % 3 == 1
    shown, target = pc.if_else(is_target, "", pieces), np.flatnonzero(is_target)
    starts = np.append(0, pc.utf8_length(shown).to_numpy().cumsum())
    base = starts[offsets[page[target]]]
    links = {
        "page": page[target],
        "start_offset": starts[target] - base,
        "end_offset": starts[target + 2] - base,
        "anchor": pieces.take(target + 1),
        "target": pieces.take(target),
    }
    return pc.binary_join(pa.ListArray.from_arrays(offsets, shown), ""), pa.table(links)
