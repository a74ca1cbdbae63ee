"""Read the terms of an OBO ontology.

fastobo refuses a whole file for one flaw, such as a space in a cross-reference, and published
ontologies have many. So it is given a term at a time, with only the clauses that kgel uses.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastobo

from etl.io.files import filled_lines
from etl.io.read_log import ReadLog
from etl.knowledge.vocabularies.terms import Term

_STANZA = re.compile(r"\[(\w+)\]\s*(?:!.*)?")
_USED_TAG = re.compile(
    r"(?P<tag>id|name|def|(?:(?P<scope>exact|broad|narrow|related)_)?synonym|alt_id|is_a"
    r"|is_obsolete|replaced_by)\s*:\s*(?P<value>.*)"
)
_QUOTED = re.compile(r'(?P<text>"(?:[^"\\]|\\.)*+")\s*(?P<scope>EXACT|BROAD|NARROW|RELATED)?')
_AFTER_A_NAME = re.compile(r'\s\{[^{}]*=\s*"[^{}]*\}\s*(?:!.*)?$|\s!.*')
"""Qualifiers, or a comment."""
_BARE_SIGN = re.compile(r"(?<!\\)[{!]")
"""What OBO wants escaped in a name, and the names of chemicals have bare."""

Clause = tuple[int, str]
"""A line's number, and its text as fastobo takes it."""


def read_terms(path: Path, read_log: ReadLog) -> dict[str, Term]:
    """Return the terms by their ids. Stanzas that have one id are merged."""
    terms: dict[str, Term] = {}
    for line, clauses in _term_stanzas(path):
        read_log.count(path)
        clauses.sort(key=lambda clause: not clause[1].startswith("id:"))
        if not clauses or not clauses[0][1].startswith("id:"):
            read_log.reject(path, line, "the term has no id")
            continue
        stanza = "\n".join(["[Term]", *(text for _, text in clauses), ""])
        try:
            [frame] = fastobo.loads(stanza, threads=1)
        except SyntaxError as error:
            # fastobo counts from 1, and its first line is [Term].
            number, text = clauses[min(max((error.lineno or 0) - 2, 0), len(clauses) - 1)]
            read_log.reject(path, number, f"not valid OBO: {text!r}: {error.msg}")
            continue
        term_id = _spelt(frame.id)
        term = terms.setdefault(term_id, Term(term_id, line))
        for clause in frame:
            _add_clause(term, clause)
    return terms


def _term_stanzas(path: Path) -> Iterator[tuple[int, list[Clause]]]:
    """Yield the first line and the used clauses of each stanza that is a term."""
    start = 0
    clauses: list[Clause] = []
    for number, line in filled_lines(path):
        text = line.strip()
        if stanza := _STANZA.fullmatch(text):
            if start:
                yield start, clauses
            start = number if stanza[1] == "Term" else 0
            clauses = []
        elif start and (clause := _USED_TAG.match(text)) and clause["value"]:
            clauses.append((number, _in_strict_form(clause)))
    if start:
        yield start, clauses


def _in_strict_form(clause: re.Match[str]) -> str:
    """Return a clause as OBO 1.4 has it, with no cross-references."""
    tag, value = clause["tag"], clause["value"]
    if tag == "name":
        value = _BARE_SIGN.sub(r"\\\g<0>", _AFTER_A_NAME.sub("", value))
    elif quoted := _QUOTED.match(value):
        if tag == "def":
            return f"def: {quoted['text']} []"
        if tag.endswith("synonym"):
            scope = quoted["scope"] or clause["scope"] or "related"
            return f"synonym: {quoted['text']} {scope.upper()} []"
    elif value.startswith('"'):
        value = value[1:]  # Or fastobo would look for the closing quote in the lines below.
    return f"{tag}: {value}"


def _add_clause(term: Term, clause: Any) -> None:
    match clause.raw_tag():
        case "name":
            term.name = term.name or clause.name.strip()
        case "def":
            term.description = term.description or clause.definition
        case "synonym":
            is_exact = clause.synonym.scope == "EXACT"
            (term.synonyms if is_exact else term.loose_synonyms).append(clause.synonym.desc)
        case "alt_id":
            term.alt_ids.append(_spelt(clause.alt_id))
        case "is_a":
            term.parents.append(_spelt(clause.term))
        case "is_obsolete":
            term.is_obsolete = clause.obsolete
        case "replaced_by":
            term.replaced_by.append(_spelt(clause.term))


def _spelt(identifier: Any) -> str:
    """Return an id without OBO's escapes."""
    return re.sub(r"\\(.)", r"\1", str(identifier))
