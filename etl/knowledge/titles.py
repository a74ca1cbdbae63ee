"""Bring titles and QIDs, as sources spell them, to one spelling."""

import html
import re
import unicodedata
from collections.abc import Callable
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

_SITE = r"(?:(?:https?:)?//[^/\s]+|[\w.-]+\.wikipedia\.org)"
_ARTICLE_URL = re.compile(
    rf"{_SITE}/(?:wiki/(?P<path>.+)|w/index\.php\?title=(?P<query>[^&]+))", re.I
)
_QUERY_OR_FRAGMENT = re.compile(r"\?\w+=.*|(?<=.)#.+")
"""Corpora leave a title's own question marks bare in URLs, so only `?key=value` is a query."""
_SPACES = re.compile("[ _\t\u00a0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
_REFERENCE = re.compile(r"&(?:[A-Za-z0-9]+|#[0-9]+|#[xX][0-9A-Fa-f]+);")
_LONG_NUMBER = re.compile(r"&(?=#[0-9]{20})")
"""The start of a character reference whose number is far too long to be a character's."""
_ILLEGAL = re.compile(
    r"[<>\[\]{}|\x00-\x1f\x7f\ufffd\ud800-\udfff]|%[0-9A-Fa-f]{2}|&[A-Za-z0-9\x80-\U0010ffff]+;|~~~"
    r"|(?:^|/)\.\.?(?:/|$)|^:"
)
"""What MediaWiki does not allow in a title."""
_IS_PLAIN = re.compile(r"[A-Za-z0-9(](?:_?[-A-Za-z0-9(),.'!]++)*+").fullmatch
"""Matches most titles, which need no change."""
_MESH_PREFIX = re.compile(r"(?i)^MESH: *(?=\S)")
_DOTTED_I = ("tr", "az", "kk", "kaa")
"""The languages in which the capital of `i` keeps its dot."""
MAX_TITLE_BYTES = 255
"""MediaWiki's limit, in bytes."""
MAX_NFC_LENGTH = 10 * MAX_TITLE_BYTES
"""Longer text cannot compose into a title, and sorting its accents would take quadratic time."""

UNTIDY = r"[^!-~]|/w"
"""What `tidy` may change: spaces, anything beyond ASCII, and the path of an article's URL."""
QID_PATTERN = r"^Q[1-9][0-9]*$"
"""A QID as Wikidata spells it."""
ANY_QID = r"(?:.*[:/])?[Qq][0-9]+>?"
"""A QID in any of the spellings that `wikidata_ids` takes."""


def tidy(name: str) -> str:
    """Return a title, or the one in an article's URL, with underscores. A URL is decoded once."""
    name = name.strip()
    url = "/w" in name and _ARTICLE_URL.match(name)  # The first test is the faster.
    if url:
        page = url["path"] or url["query"].replace("+", " ")
        name = unquote(_QUERY_OR_FRAGMENT.sub("", page))
    if not name.isascii():
        name = _nfc(name).replace("\u00a0", " ")
    return name.replace(" ", "_")


def without_mesh_prefix(name: str) -> str:
    """Return an id without `MESH:`, which a corpus or its vocabulary may leave out."""
    return _MESH_PREFIX.sub("", name)


def _nfc(text: str) -> str:
    """Return text with its accents composed, unless it is far too long for a title."""
    return text if len(text) > MAX_NFC_LENGTH else unicodedata.normalize("NFC", text)


def unescape(text: str) -> str:
    """Decode HTML's character references. One with too long a number stays as it is written."""
    return html.unescape(_LONG_NUMBER.sub("&amp;", text))


def whole_characters(text: str) -> str:
    """Join the surrogate pairs that decoded `\\u` escapes leave, and replace any lone half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def normalise(title: str) -> str | None:
    """Return MediaWiki's spelling of a title, but for its capital, or None if it is invalid."""
    if _IS_PLAIN(title) and len(title) <= MAX_TITLE_BYTES:
        return title
    title = _nfc(_REFERENCE.sub(lambda reference: unescape(reference[0]), title))
    title = _SPACES.sub("_", _DIRECTION_MARKS.sub("", title)).strip("_")
    title = title.removeprefix(":").partition("#")[0].strip("_")
    if not title or _ILLEGAL.search(title) or len(title.encode()) > MAX_TITLE_BYTES:
        return None
    return title


def capitalise(title: str, language: str) -> str:
    """Return a title with its first letter in upper case, by the rule of the wiki's language."""
    if "A" <= title < "[":  # It begins with A to Z, since "[" comes after "Z".
        return title
    first = title[:1]
    capital = "\u0130" if first == "i" and language in _DOTTED_I else first.upper()
    is_georgian = "\u10d0" <= first <= "\u10ff"
    if is_georgian or len(capital) != 1:  # MediaWiki keeps these, and "ß", whose capital is "SS".
        return title
    return capital + title[1:]


def respell(
    column: pa.Array | pa.ChunkedArray, spell: Callable[[str], str | None] = tidy
) -> pa.Array:
    """Return a column with `spell` applied to each value. Equal values share one call."""
    distinct = column.unique().drop_null()
    spelt = pa.array([spell(name) for name in distinct.to_pylist()], pa.string())
    return spelt.take(pc.index_in(column, distinct))


def may_be_untidy(names: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return whether `tidy` may change each name. This is far quicker than to try."""
    return pc.match_substring_regex(names, UNTIDY)


class TitleSet:
    """Ids and tidy titles, in Arrow columns, among which a few in any spelling are looked up."""

    def __init__(self) -> None:
        self.columns: list[pa.Array | pa.ChunkedArray] = []

    def add(self, titles: pa.Array | pa.ChunkedArray) -> None:
        """Add a column of titles."""
        self.columns.append(titles)

    def __contains__(self, title: object) -> bool:
        wanted = pa.array([str(title), tidy(str(title))])
        return any(pc.any(pc.is_in(titles, wanted)).as_py() for titles in self.columns)


def wikidata_ids(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Respell `q5`, `wd:Q5` and Wikidata's URLs for it as `Q5`. Other values are left alone."""
    prefix = r"wdt?:|https?://(?:www\.)?wikidata\.org/[\w/:]*/"
    bare = pc.replace_substring_regex(column, rf"^<?(?:{prefix})([QqPp][0-9]+)>?$", r"\1")
    return pc.if_else(pc.match_substring_regex(bare, r"^[qp][0-9]+$"), pc.ascii_upper(bare), bare)
