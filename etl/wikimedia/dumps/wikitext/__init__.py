"""Convert wikitext to plain text with its links, many pages at a time.

Tables, references, pictures and most templates are dropped. Control characters stand in for markup
along the way.
"""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.titles import unescape
from etl.wikimedia.dumps.wikitext.emphasis import without_emphasis
from etl.wikimedia.dumps.wikitext.marks import (
    CLOSE,
    CUT,
    END,
    GAP,
    LINK,
    OPEN,
    SEAM,
    apply_where,
    marked,
    replace_enclosed,
    without,
)
from etl.wikimedia.dumps.wikitext.templates import expand_templates

LONG_PAGE_BYTES = 100_000
"""In a longer page, unclosed tags are removed first: each would cost a search to its end."""

_PIECES_PER_LINK = 3
"""Splitting at CUT gives the text before a link, its target and its anchor."""

_HIDDEN_TAGS = (
    "ref|references|gallery|math|chem|timeline|score|imagemap|source|syntaxhighlight|pre|mapframe"
)
"""The tags whose content is not prose."""
_HIDDEN = "|".join(
    ["<(?:ref|references)(?: [^<>]*)?/>"]
    + [rf"<{tag}(?:\s[^<>]*)?>.*?</{tag}\s*>" for tag in _HIDDEN_TAGS.split("|")]
)
_OPENING_TAG = re.compile(rf"<({_HIDDEN_TAGS})(?:\s[^<>]*)?>", re.I | re.A)
_CLOSING_TAG = re.compile(rf"</({_HIDDEN_TAGS})\s*>", re.I | re.A)
_EXTERNAL_LINK = r"\[(?:https?:|ftp:)?//[^\s\]]* ?([^\[\]\n]*)\]"
_INNERMOST_LINK = r"\[\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\]"
_PICTURE_FILE = rf"[^|{LINK}{END}]*\.(?i:jpe?g|png|svg|gif|tiff?|webp|og[gva]|webm|pdf)"
_LANGUAGE_PREFIX = r"(?:[a-z]{2,3}(?:-[a-z-]+)?|simple):"
_FORMATTING = "|".join(
    [
        rf"</?[a-zA-Z][^<>\n{CUT}]*>",  # HTML tags.
        r"__\p{Lu}+__",  # Switches such as __NOTOC__.
        # The marks of lists, rules and headings.
        f"(?m:^{GAP}*(?:[*#:;=]+|----+) *| *=+[ {GAP}]*$)",
    ]
)
_BREAKING_TAG = (
    r"</?(?i:br|hr|p|div|li|[oud]l|d[dt]|t[dhr]|table|caption|h[1-6]|blockquote|center|poem)"
    rf"(?:[\s/][^<>\n{CUT}]*)?>"
)
"""An HTML tag that parts the words on its two sides."""
_SPACED_SCRIPTS = r"0-9A-Za-z\x{C0}-\x{DFF}\x{10A0}-\x{10FF}\x{1200}-\x{137F}\x{1E00}-\x{1FFF}"
"""The letters of the scripts that put spaces between words, from Latin to Sinhala and beyond."""
_GAP_BETWEEN_WORDS = rf"([^\s(\[\x22/{GAP}-]){GAP}[{GAP}{SEAM}]*({CUT}?[{_SPACED_SCRIPTS}])"
_NOWIKI = re.compile(r"<nowiki\s*/>|<nowiki\s*>((?:(?!</?nowiki).)*+)</nowiki\s*>", re.I | re.S)
_ESCAPES = {ord(sign): f"&#{ord(sign)};" for sign in "[]{}|'<>=_"}

_CLOSED_BY_TEMPLATE = rf"(\n[|!][^\n]*\n){GAP}+ *(\n+[^|!{{*#:\s{GAP}])"
"""A row, a template on a line of its own, and then prose."""
_FIRST_ROW = rf"[ {GAP}]*(?:\||! |![^\[\n]*(?:!!|\|)).*"
"""A row of cells or of headings. A sentence may begin with `!` too, as in "!Kung"."""
_ROWS = rf"\n{_FIRST_ROW}(?:(?:\n[^\n={GAP}].*)*\n *[|!].*)?"
"""Rows, with the lines between them on which their cells go on."""


def plain_text(pages: pa.Array, hidden_namespaces: Iterable[str]) -> tuple[pa.Array, pa.Table]:
    """Return each page's text, and a table of the links in them.

    A link has `page`, `start_offset`, `end_offset`, `anchor` and `target`. Links into
    `hidden_namespaces`, which are those of files and categories, leave no text.
    """
    text = _drop_hidden_tags(pages)
    text = _drop_tables(expand_templates(text))
    text = _mark_links(text)
    text = _drop_hidden_links(text, hidden_namespaces)
    return _split_off_links(_drop_formatting(_cut_links(text)))


def _drop_hidden_tags(pages: pa.Array) -> pa.Array:
    pages = apply_where(pages, pc.match_substring_regex(pages, "<(?i:nowiki)"), _escape_nowiki)
    is_long = pc.greater(pc.binary_length(pages), LONG_PAGE_BYTES)
    pages = apply_where(pages, is_long, _drop_unclosed_tags)
    pages = pc.replace_substring_regex(pages, "(?s)<!--.*?(?:-->|$)", "")
    return pc.replace_substring_regex(pages, f"(?is){_HIDDEN}", GAP)


def _escape_nowiki(page: str) -> str:
    """Keep what `<nowiki>` holds as text, with character references for the signs of markup."""
    return _NOWIKI.sub(lambda tag: f"{SEAM}{(tag[1] or '').translate(_ESCAPES)}{SEAM}", page)


def _drop_unclosed_tags(page: str) -> str:
    last_closed_at = {tag[1].lower(): tag.start() for tag in _CLOSING_TAG.finditer(page)}

    def keep_if_closed(tag: re.Match[str]) -> str:
        is_closed = tag.start() < last_closed_at.get(tag[1].lower(), 0)
        return tag[0] if is_closed else ""

    return _OPENING_TAG.sub(keep_if_closed, page)


def _drop_tables(text: pa.Array) -> pa.Array:
    """Drop tables, and the rows of those that a template opens or closes."""
    # A search for a line break is far quicker than one for the start of a line.
    text = pc.binary_join_element_wise("", text, "\n")
    text = pc.replace_substring_regex(text, _CLOSED_BY_TEMPLATE, r"\1|}\2")
    text = pc.replace_substring_regex(text, rf"\n[ :{GAP}]*\{{\|", f"\n{OPEN}")
    text = pc.replace_substring_regex(text, rf"\n[ {GAP}]*\|\}}", f"\n{CLOSE}")
    text = replace_enclosed(text, lone_open="|", lone_close=GAP)
    return pc.replace_substring_regex(text, _ROWS, "")


def _mark_links(text: pa.Array) -> pa.Array:
    """Put each wiki link between LINK and END, and reduce each external link to its label."""
    text = pc.replace_substring_regex(text, _EXTERNAL_LINK, rf"{SEAM}\1")
    text = pc.replace_substring_regex(text, _INNERMOST_LINK, rf"{LINK}\1{END}")
    # A link that holds links is a picture with a caption.
    return replace_enclosed(marked(text, r"\[\[", r"\]\]"))


def _drop_hidden_links(text: pa.Array, namespaces: Iterable[str]) -> pa.Array:
    """Drop the links into `namespaces`, to other languages' wikis, and to picture files."""
    names = "|".join(re.escape(name).replace(r"\ ", "[ _]") for name in namespaces)
    prefixed = rf"\s*(?:(?i:{names})\s*:|{_LANGUAGE_PREFIX})[^{END}]*"
    picture = rf"{_PICTURE_FILE}\s*(?:\|[^{END}]*)?"
    return pc.replace_substring_regex(text, f"{LINK}(?:{prefixed}|{picture}){END}", GAP)


def _cut_links(text: pa.Array) -> pa.Array:
    """Rewrite each link as its target and its anchor, with CUT around and between them."""
    target = f"([^{LINK}{END}|]*)"
    anchor = f"([^{LINK}{END}]*)"
    # A link with no anchor shows its target.
    text = pc.replace_substring_regex(text, f"{LINK}:?{target}{END}", rf"{LINK}\1|\1{END}")
    # Letters straight after a link are part of it.
    link = rf"{LINK}{target}\|{anchor}{END}(\p{{Ll}}*)"
    return pc.replace_substring_regex(text, link, rf"{CUT}\1{CUT}\2\3{CUT}")


def _drop_formatting(text: pa.Array) -> pa.Array:
    """Drop markup, the brackets that dropped templates leave empty, and extra white space."""
    text = pc.replace_substring_regex(text, _BREAKING_TAG, " ")
    text = pc.replace_substring_regex(without_emphasis(text), _FORMATTING, "")
    text = pc.replace_substring_regex(text, _GAP_BETWEEN_WORDS, r"\1 \2")
    text = without(text, GAP, SEAM, LINK, END)
    text = pc.replace_substring_regex(text, r" ?\([\s,;]*\)", "")
    text = pc.replace_substring_regex(text, r"\s+\n\s*|\n\s+", "\n")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"[ \t]{2,}", " "))


def _split_off_links(text: pa.Array) -> tuple[pa.Array, pa.Table]:
    """Turn the result of `_cut_links` into that of `plain_text`."""
    by_page = pc.split_pattern(text, CUT)
    first_piece = by_page.offsets.to_numpy()  # [pages + 1]
    page = pc.list_parent_indices(by_page).to_numpy()  # [pieces]
    pieces = by_page.flatten()
    pieces = apply_where(pieces, pc.match_substring_regex(pieces, "&"), unescape)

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
