"""Give the text of the templates that are part of a sentence, and drop all others.

Most templates are programs, which only MediaWiki can run. The usual ones for signs, names and
numbers are known here by their names, which wikis copy from one another. Any other is told by its
shape: it stands where a word would, and an argument holds a link or bold text.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.wikimedia.dumps.wikitext.marks import (
    CLOSE,
    GAP,
    MAX_NESTING,
    OPEN,
    SEAM,
    Enclosed,
    marked,
    replace_enclosed,
)

_APOSTROPHE = f"{SEAM}'{SEAM}"
_NAMES_OF_SIGN = {
    " \u2013 ": "snd|snds|spnd|sndash|spndash|spaced ndash|spaced en dash|dash",
    "\u2013": "ndash|en dash|endash|nsndns|\u2013",
    "\u2014": "mdash|mdashb|em dash|emdash|--|\u2014",
    " \u2014 ": "spaced mdash|spaced em dash|spmd",
    "-": "nbhyph|nbh|hyphen",
    " \u00b7 ": "\u00b7|dot|middot|\u2022|bull|bullet",
    " ": "nbsp|sp|space|spaces|thinsp|hsp|ensp|emsp|nnbsp|br|break|clear|clr|pb|-",
    SEAM: "shy|wbr|zwj|zwnj|zwsp",
    _APOSTROPHE: "'|`|apostrophe",
    f"{_APOSTROPHE}s": "'s",
    f'{_APOSTROPHE}"': "' \"",
    f'"{_APOSTROPHE}': "\" '",
    "/": "slash",
    "&#61;": "=",
    "|": "!",
    "{|": "(!",
    "|-": "!-",
    "|}": "!)",
}
SIGNS = {name: sign for sign, names in _NAMES_OF_SIGN.items() for name in names.split("|")}
"""By a template's name, the sign that it prints."""
_NOTES = r"efn.*|refn|sfn.*|harv.*|r|rp|ref.*|note.*|nota.*|cite.*|#.*"
"""The names of footnotes and of parser functions, whose arguments are no part of the sentence."""
_RANGE = re.compile(r"[-+\u2212]?[\d.,/+]+|[-\u2013x\u00d7\u00b1]|to|and|or|by|(?:to|and)\(-\)")
"""A number of a measure, or a word between two."""


def _measure(values: list[str]) -> str:
    """Return a measure as it was given: up to its unit, without those that it is converted to."""
    unit = next((at for at, value in enumerate(values) if not _RANGE.fullmatch(value)), len(values))
    return " ".join(values[: unit + 1]).replace("(-)", "")


_SHOWN: dict[str, Callable[[list[str]], str]] = {
    r"nowrap|nobr|nobreak|nobold|noitalic|small|smaller|big|larger?|sc|small ?caps|em|strong|sub"
    r"|sup|abbr|tooltip|vanchor|visible anchor|sic|not a typo|proper name|var|mvar|math|angbr|nts"
    r"|key ?press|flag|flagcountry|(?:block)?quote|nihongo\d?|japonais|lang-[a-z-]+|formatnum"
    r"|ill|interlanguage link(?: multi)?|lien|iw": lambda values: values[0],
    r"langx?|langue|rtl-lang|script|transl|translit|transliteration|colou?r|font colou?r|resize": (
        lambda values: values[-1]
    ),
    r"convert|cvt|converter|val|unité|nombre": _measure,
    r"s?frac": lambda values: " ".join([*values[:-2], "/".join(["1", *values][-2:])]),
    r"chem": "".join,
    r"date|sortname": " ".join,
    r"as of": lambda values: f"As of {values[0]}",
    r"circa|c\.": lambda values: f"c. {values[0]}",
    r"(?:birth|death|start|end) date(?: and age)?|dts": lambda values: "-".join(values[:3]),
    r"hlist|ubl|unbulleted list": ", ".join,
}
"""By a pattern of names, what those templates show of their unnamed arguments."""
_SHOWN_NAME = re.compile("|".join(f"({names})" for names in _SHOWN))
_SHOW = list(_SHOWN.values())
_NAMES = "|".join([*map(re.escape, SIGNS), *_SHOWN]).replace(r"\ ", " ").replace(" ", "[ _]")
_IS_KNOWN = rf"(?i)^{OPEN}\s*(?:template:)?(?:{_NAMES})\s*[|:{CLOSE}]"
_INNERMOST = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*+){CLOSE}")
_ARGUMENT = re.compile(r"\|((?:\[\[[^\[\]]*+\]\]|[^|])*+)")
_NAMED = re.compile(r"([^=\[<]*+)=")
_BEFORE_A_WORD = list(b" \n('\"")


def expand_templates(pages: pa.Array) -> pa.Array:
    """Replace each template with its text, or else with a GAP."""
    return replace_enclosed(marked(pages, r"\{\{", r"\}\}"), _texts_of)


def _texts_of(templates: Enclosed) -> pa.Array:
    """Return each template's text. Only those that may have one pass through Python."""
    texts = templates.texts
    is_known = np.array(pc.match_substring_regex(texts, _IS_KNOWN))
    is_in_a_line = (templates.byte_before != ord("\n")) | (templates.byte_after == ord(" "))
    is_like_a_word = np.isin(templates.byte_before, _BEFORE_A_WORD) & is_in_a_line
    has_prose = pc.match_substring_regex(texts.filter(is_like_a_word), r"^[^\n=]*(?:\[\[|''')")
    is_like_a_word[is_like_a_word] = np.array(has_prose)
    is_shown = pa.array(is_known | is_like_a_word)
    shown = pa.array(map(_expanded, texts.filter(is_shown).to_pylist()), pa.string())
    return pc.replace_with_mask(pa.repeat(GAP, len(texts)), is_shown, shown)


def _expanded(template: str) -> str:
    """Return the text of a template and of those within it."""
    body = template[1:-1]
    for _ in range(MAX_NESTING):
        if OPEN not in body:
            break
        body = _INNERMOST.sub(lambda inner: _known_text(*_parts(inner[1])) or GAP, body)
    name, values = _parts(body)
    text = _known_text(name, values)
    if not text and not re.fullmatch(_NOTES, name):
        text = next((value for value in values if "[[" in value or "'''" in value), None)
    return text or GAP


def _known_text(name: str, values: list[str]) -> str | None:
    if name in SIGNS:
        return SIGNS[name]
    known = _SHOWN_NAME.fullmatch(name)
    if not (known and known.lastindex and values):
        return None
    return f"{SEAM}{_SHOW[known.lastindex - 1](values)}{SEAM}"


def _parts(body: str) -> tuple[str, list[str]]:
    """Return a template's name in lower case, and its unnamed arguments that are not empty."""
    name = body.partition("|")[0].strip().lower().replace("_", " ").removeprefix("template:")
    if name.startswith("formatnum:"):
        return "formatnum", [name.partition(":")[2]]
    values = []
    for argument in _ARGUMENT.findall(body):
        named = _NAMED.match(argument)
        if named and not (named[1].strip().isdigit() or named[1].strip() == "text"):
            continue
        if value := argument[named.end() if named else 0 :].strip():
            values.append(value)
    return name, values
