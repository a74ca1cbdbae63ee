"""Convert wikitext to plain text with its links, many pages at a time.

Templates are dropped, not expanded, and so are tables, references and pictures. Control
characters, which XML cannot hold, stand in for brackets along the way.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.titles import unescape

MAX_NESTING = 40
"""Each level of templates within templates costs a pass, so any deeper are left as text."""
LONG_PAGE_BYTES = 100_000
"""In a longer page, unclosed tags are removed first: each would cost a search to its end."""

_OPEN = "\x01"
_CLOSE = "\x02"
"""These two enclose what is to be dropped, and may nest."""
_LINK = "\x03"
_END = "\x04"
"""These two enclose a link."""
_CUT = "\x05"
"""This stands before a link's target, before its anchor, and after it."""
_PIECES_PER_LINK = 3
"""Splitting at _CUT gives the text before a link, its target and its anchor."""

_HIDDEN_TAGS = (
    "ref|references|gallery|math|chem|timeline|score|imagemap|source|syntaxhighlight|pre|nowiki"
    "|mapframe"
)
"""The tags whose content is not prose."""
_HIDDEN = "|".join(
    [r"<!--.*?(?:-->|$)", "<(?:ref|references|nowiki)(?: [^<>]*)?/>"]
    + [rf"<{tag}(?:\s[^<>]*)?>.*?</{tag}\s*>" for tag in _HIDDEN_TAGS.split("|")]
)
_OPENING_TAG = re.compile(rf"<({_HIDDEN_TAGS})(?:\s[^<>]*)?>", re.I | re.A)
_CLOSING_TAG = re.compile(rf"</({_HIDDEN_TAGS})\s*>", re.I | re.A)
_EXTERNAL_LINK = r"\[(?:https?:|ftp:)?//[^\s\]]* ?([^\[\]\n]*)\]"
_INNERMOST_LINK = r"\[\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\]"
_PICTURE_FILE = rf"[^|{_LINK}{_END}]*\.(?i:jpe?g|png|svg|gif|tiff?|webp|og[gva]|webm|pdf)"
_LANGUAGE_PREFIX = r"(?:[a-z]{2,3}(?:-[a-z-]+)?|simple):"
_FORMATTING = "|".join(
    [
        "''+",  # Bold and italics.
        r"</?[a-zA-Z][^<>\n]*>",  # HTML tags.
        r"__\p{Lu}+__",  # Switches such as __NOTOC__.
        "(?m:^(?:[*#:;=]+|----+) *| *=+ *$)",  # The marks of lists, rules and headings.
    ]
)


def plain_text(pages: pa.Array, hidden_namespaces: Iterable[str]) -> tuple[pa.Array, pa.Table]:
    """Return each page's text, and a table of the links in them.

    A link has `page`, `start_offset`, `end_offset`, `anchor` and `target`. Links into
    `hidden_namespaces`, which are those of files and categories, leave no text.
    """
    text = _drop_hidden_tags(pages)
    text = _drop_templates_and_tables(text)
    text = _mark_links(text)
    text = _drop_hidden_links(text, hidden_namespaces)
    text = _drop_formatting(text)
    return _split_off_links(_cut_links(text))


def _drop_hidden_tags(pages: pa.Array) -> pa.Array:
    is_long = pc.greater(pc.binary_length(pages), LONG_PAGE_BYTES)
    pages = _apply_where(pages, is_long, _drop_unclosed_tags)
    return pc.replace_substring_regex(pages, f"(?is){_HIDDEN}", "")


def _drop_unclosed_tags(page: str) -> str:
    last_closed_at = {tag[1].lower(): tag.start() for tag in _CLOSING_TAG.finditer(page)}

    def keep_if_closed(tag: re.Match[str]) -> str:
        is_closed = tag.start() < last_closed_at.get(tag[1].lower(), 0)
        return tag[0] if is_closed else ""

    return _OPENING_TAG.sub(keep_if_closed, page)


def _drop_templates_and_tables(text: pa.Array) -> pa.Array:
    text = _drop_between(text, "{{", "}}")
    text = pc.replace_substring_regex(text, r"(?m)^[ :]*\{\|", _OPEN)
    text = pc.replace_substring_regex(text, r"(?m)^ *\|\}", _CLOSE)
    return _drop_enclosed(text)


def _mark_links(text: pa.Array) -> pa.Array:
    """Put each wiki link between _LINK and _END, and reduce each external link to its label."""
    text = pc.replace_substring_regex(text, _EXTERNAL_LINK, r"\1")
    text = pc.replace_substring_regex(text, _INNERMOST_LINK, rf"{_LINK}\1{_END}")
    # A link that holds links is a picture with a caption.
    return _drop_between(text, "[[", "]]")


def _drop_hidden_links(text: pa.Array, namespaces: Iterable[str]) -> pa.Array:
    """Drop the links into `namespaces`, to other languages' wikis, and to picture files."""
    names = "|".join(re.escape(name).replace(r"\ ", "[ _]") for name in namespaces)
    prefixed = rf"\s*(?:(?i:{names})\s*:|{_LANGUAGE_PREFIX})[^{_END}]*"
    picture = rf"{_PICTURE_FILE}\s*(?:\|[^{_END}]*)?"
    return pc.replace_substring_regex(text, f"{_LINK}(?:{prefixed}|{picture}){_END}", "")


def _drop_formatting(text: pa.Array) -> pa.Array:
    """Drop markup, the brackets that dropped templates leave empty, and extra white space."""
    text = pc.replace_substring_regex(text, _FORMATTING, "")
    text = pc.replace_substring_regex(text, r" ?\([\s,;]*\)", "")
    text = pc.replace_substring_regex(text, r"\s*\n\s*", "\n")
    return pc.replace_substring_regex(text, r"[ \t]{2,}", " ")


def _cut_links(text: pa.Array) -> pa.Array:
    """Rewrite each link as its target and its anchor, with _CUT around and between them."""
    target = f"([^{_LINK}{_END}|]*)"
    anchor = f"([^{_LINK}{_END}]*)"
    # A link with no anchor shows its target.
    text = pc.replace_substring_regex(text, f"{_LINK}:?{target}{_END}", rf"{_LINK}\1|\1{_END}")
    # Letters straight after a link are part of it.
    link = rf"{_LINK}{target}\|{anchor}{_END}(\p{{Ll}}*)"
    text = pc.replace_substring_regex(text, link, rf"{_CUT}\1{_CUT}\2\3{_CUT}")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, f"[{_LINK}{_END}]", ""))


def _split_off_links(text: pa.Array) -> tuple[pa.Array, pa.Table]:
    """Turn the result of `_cut_links` into that of `plain_text`."""
    by_page = pc.split_pattern(text, _CUT)
    first_piece = by_page.offsets.to_numpy()  # [pages + 1]
    page = pc.list_parent_indices(by_page).to_numpy()  # [pieces]
    pieces = by_page.flatten()
    pieces = _apply_where(pieces, pc.match_substring(pieces, "&"), unescape)

    is_target = (np.arange(len(pieces)) - first_piece[page]) % _PIECES_PER_LINK == 1
    target = np.flatnonzero(is_target)  # [links]
    anchor = target + 1
    visible = pc.if_else(is_target, "", pieces)
    piece_start = np.append(0, pc.utf8_length(visible).to_numpy().cumsum())  # [pieces + 1]
    page_start = piece_start[first_piece[page[target]]]  # [links]
    links = {
        "page": page[target],
        "start_offset": piece_start[anchor] - page_start,
        "end_offset": piece_start[anchor + 1] - page_start,
        "anchor": pieces.take(anchor),
        "target": pieces.take(target),
    }
    return pc.binary_join(pa.ListArray.from_arrays(first_piece, visible), ""), pa.table(links)


def _drop_between(text: pa.Array, opening: str, closing: str) -> pa.Array:
    text = pc.replace_substring(text, opening, _OPEN)
    return _drop_enclosed(pc.replace_substring(text, closing, _CLOSE))


def _drop_enclosed(text: pa.Array) -> pa.Array:
    """Drop what _OPEN and _CLOSE enclose, innermost first. One with no partner is dropped alone."""
    for _ in range(MAX_NESTING):
        size_before = text.nbytes
        text = pc.replace_substring_regex(text, f"{_OPEN}[^{_OPEN}{_CLOSE}]*{_CLOSE}", "")
        if text.nbytes == size_before:
            break
    return pc.replace_substring_regex(text, f"[{_OPEN}{_CLOSE}]", "")


def _apply_where(texts: pa.Array, mask: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to the few texts that `mask` selects."""
    if not mask.true_count:
        return texts
    changed = pa.array(map(change, texts.filter(mask).to_pylist()), texts.type)
    return pc.replace_with_mask(texts, mask, changed)
