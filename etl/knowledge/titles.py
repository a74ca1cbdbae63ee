"""How titles and QIDs are spelt."""

import html
import re
import unicodedata
from collections.abc import Callable
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

_SITE = r"(?:(?:https?:)?//[^/\s]+|[\w.-]+\.wikipedia\.org)"
_ARTICLE_URL = re.compile(rf"{_SITE}/(?:wiki/(.+)|w/index\.php\?title=([^&]+))", re.I)
_SPACES = re.compile("[ _\t\u00a0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
_REFERENCE = re.compile(r"&(?:[A-Za-z0-9]+|#[0-9]+|#[xX][0-9A-Fa-f]+);")
_LONG_NUMBER = re.compile(r"&(?=#[0-9]{20})")
_ILLEGAL = re.compile(
    r"[<>\[\]{}|\x00-\x1f\x7f\ufffd\ud800-\udfff]|%[0-9A-Fa-f]{2}|&[A-Za-z0-9\x80-\U0010ffff]+;|~~~"
    r"|(?:^|/)\.\.?(?:/|$)|^:"
)
_IS_PLAIN = re.compile(r"[A-Za-z0-9(](?:_?[-A-Za-z0-9(),.'!]++)*+").fullmatch
"""Most titles, which need no change."""
_DOTTED_I = ("tr", "az", "kk", "kaa")
LONGEST_TITLE = 255
"""Bytes."""

QID_PATTERN = r"^Q[1-9][0-9]*$"
ANY_QID = r"(?:.*[:/])?[Qq][0-9]+>?"
"""A QID in any of the spellings that `wikidata_ids` takes."""


def tidy(name: str) -> str:
    """A title or an article's URL, as a title with underscores. A URL is decoded exactly once."""
    name = name.strip()
    if "/w" in name and (url := _ARTICLE_URL.match(name)):
        name = unquote(_page_alone(url[1] or url[2].replace("+", " ")))
    return (name if name.isascii() else _nfc(name).replace("\u00a0", " ")).replace(" ", "_")


def _page_alone(rest: str) -> str:
    """Corpora leave a title's own question marks bare, so only `?key=value` is a query."""
    return re.sub(r"\?\w+=.*|(?<=.)#.+", "", rest)


def _nfc(text: str) -> str:
    """Sorting accents takes quadratic time, so what is far too long for a title is left alone."""
    return text if len(text) > 10 * LONGEST_TITLE else unicodedata.normalize("NFC", text)


def unescape(text: str) -> str:
    """A number too long to be a character's stays as it is written, where Python would raise."""
    return html.unescape(_LONG_NUMBER.sub("&amp;", text))


def whole_characters(text: str) -> str:
    """After `\\u` escapes are decoded: surrogate pairs are joined, and a lone half is replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def normalise(title: str) -> str | None:
    """MediaWiki's spelling of a title, short of its capital letter. None if it is invalid."""
    if _IS_PLAIN(title) and len(title) <= LONGEST_TITLE:
        return title
    title = _nfc(_REFERENCE.sub(lambda found: unescape(found[0]), title))
    title = _SPACES.sub("_", _DIRECTION_MARKS.sub("", title)).strip("_")
    title = title.removeprefix(":").partition("#")[0].strip("_")
    if not title or _ILLEGAL.search(title) or len(title.encode()) > LONGEST_TITLE:
        return None
    return title


def capitalise(title: str, language: str) -> str:
    """The first letter in upper case, by the rule of the wiki's language."""
    if "A" <= title < "[":
        return title
    first = "\u0130" if title[:1] == "i" and language in _DOTTED_I else title[:1].upper()
    is_georgian = "\u10d0" <= title[:1] <= "\u10ff"
    return title if len(first) != 1 or is_georgian else first + title[1:]


def respell(
    column: pa.Array | pa.ChunkedArray, spell: Callable[[str], str | None] = tidy
) -> pa.Array:
    """Apply `spell` once to each distinct value."""
    distinct = column.unique().drop_null()
    spelt = pa.array([spell(name) for name in distinct.to_pylist()], pa.string())
    return spelt.take(pc.index_in(column, distinct))


class TitleSet:
    """Tidy titles, kept as Arrow columns, among which a few in any spelling are looked up."""

    def __init__(self) -> None:
        self.columns: list[pa.Array | pa.ChunkedArray] = []

    def add(self, titles: pa.Array | pa.ChunkedArray) -> None:
        """Add a column of titles."""
        self.columns.append(titles)

    def __contains__(self, title: object) -> bool:
        wanted = tidy(str(title))
        return any(pc.any(pc.equal(titles, wanted)).as_py() for titles in self.columns)


def wikidata_ids(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`q5`, `wd:Q5` and Wikidata's URLs for it, as `Q5`. Other values are left alone."""
    prefix = r"wdt?:|https?://(?:www\.)?wikidata\.org/[\w/:]*/"
    bare = pc.replace_substring_regex(column, rf"^<?(?:{prefix})([QqPp][0-9]+)>?$", r"\1")
    return pc.if_else(pc.match_substring_regex(bare, r"^[qp][0-9]+$"), pc.ascii_upper(bare), bare)
