"""Read the concepts of a SKOS thesaurus, in any syntax of RDF. A concept's id is its IRI."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyoxigraph import Literal, NamedNode

from etl.errors import InputError
from etl.io.rdf import read_statements
from etl.io.read_log import ReadLog
from etl.knowledge.vocabularies.terms import Term

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_DUBLIN_CORE = "http://purl.org/dc/terms/"
PROPERTIES = {
    f"{_RDF}type": "type",
    f"{_SKOS}prefLabel": "preferred",
    f"{_XL}prefLabel": "preferred",
    f"{_SKOS}altLabel": "alternative",
    f"{_XL}altLabel": "alternative",
    f"{_SKOS}hiddenLabel": "hidden",
    f"{_XL}hiddenLabel": "hidden",
    f"{_XL}literalForm": "text",
    f"{_RDF}value": "text",
    f"{_SKOS}definition": "definition",
    f"{_SKOS}scopeNote": "note",
    f"{_SKOS}notation": "notation",
    f"{_SKOS}broader": "broader",
    f"{_SKOS}narrower": "narrower",
    "http://www.w3.org/2002/07/owl#deprecated": "deprecated",
    f"{_DUBLIN_CORE}isReplacedBy": "replaced_by",
    f"{_DUBLIN_CORE}replaces": "replaces",
}
"""What this module calls each property that it reads."""
_CONCEPT = NamedNode(f"{_SKOS}Concept")
_NOT_CONCEPTS = {
    NamedNode(f"{_SKOS}{name}") for name in ("ConceptScheme", "Collection", "OrderedCollection")
}

Facts = dict[Any, dict[str, list[Any]]]
"""By subject, and then by a value of `PROPERTIES`, the objects in the file's order."""


def read_terms(
    path: Path, syntax: str, languages: Sequence[str], read_log: ReadLog
) -> dict[str, Term]:
    """Return the concepts by their IRIs, with their labels in `languages`, or else in all."""
    facts = _read_facts(path, syntax, read_log)
    concepts = [subject for subject, about in facts.items() if _is_concept(subject, about)]
    if not concepts:
        read_log.check()
        raise InputError(
            f"{path} is {syntax} with no skos:Concept and no skos:prefLabel. "
            "Of RDF, only SKOS gives entities: convert an OWL ontology to OBO"
        )
    labels = _Labels(facts, concepts, languages, path)
    terms = {concept.value: _term(concept, facts[concept], labels) for concept in concepts}
    for concept in concepts:
        _add_inverses(terms[concept.value], facts[concept], terms)
    return terms


def _read_facts(path: Path, syntax: str, read_log: ReadLog) -> Facts:
    facts: Facts = defaultdict(lambda: defaultdict(list))
    for quad in read_statements(path, syntax, read_log):
        if name := PROPERTIES.get(quad.predicate.value):
            facts[quad.subject][name].append(quad.object)
    return facts


def _is_concept(subject: Any, about: dict[str, list[Any]]) -> bool:
    """Return whether a subject is a concept. Many have a subclass for their type, or none."""
    if not isinstance(subject, NamedNode) or not _NOT_CONCEPTS.isdisjoint(about["type"]):
        return False
    return _CONCEPT in about["type"] or bool(about["preferred"] or about["replaced_by"])


class _Labels:
    """Chooses among a concept's texts by their languages."""

    def __init__(
        self, facts: Facts, concepts: list[Any], languages: Sequence[str], path: Path
    ) -> None:
        self._facts = facts
        used = Counter(
            literal.language
            for concept in concepts
            for literal in self._literals(facts[concept]["preferred"])
            if literal.language
        )
        self._takes_all = not languages
        commonest = sorted(used, key=lambda tag: -used[tag])
        self._languages = [tag.lower() for tag in languages or commonest]
        if used and all(self._rank(tag) > len(self._languages) for tag in used):
            raise InputError(
                f"{path} has no label in knowledge_base.languages, {', '.join(languages)}; "
                f"it has {', '.join(commonest)}"
            )

    def texts(self, objects: list[Any], in_any_language: bool = False) -> list[str]:
        """Return the texts of some labels or notes, with the most wanted language first."""
        ranked = sorted(self._literals(objects), key=lambda literal: self._rank(literal.language))
        if not (in_any_language or self._takes_all):
            ranked = [text for text in ranked if self._rank(text.language) <= len(self._languages)]
        return [text for literal in ranked if (text := " ".join(literal.value.split()))]

    def _literals(self, objects: list[Any]) -> list[Any]:
        """Return the literals among some objects, and those that the others stand for."""
        found = []
        for item in objects:
            found += self._facts[item]["text"] if item in self._facts else [item]
        return [item for item in found if isinstance(item, Literal)]

    def _rank(self, tag: str | None) -> int:
        """Return a language's place among the wanted. No language is next, and any other last."""
        if not tag:
            return len(self._languages)
        for rank, language in enumerate(self._languages):
            if f"{tag.lower()}-".startswith(f"{language}-"):
                return rank
        return len(self._languages) + 1


def _term(concept: Any, about: dict[str, list[Any]], labels: _Labels) -> Term:
    """Return a concept as a term. With no label in a wanted language, it takes another's."""
    synonyms = labels.texts(about["preferred"]) + labels.texts(about["alternative"])
    names = synonyms or labels.texts(about["preferred"], in_any_language=True)
    descriptions = labels.texts(about["definition"] + about["note"])
    replaced_by = _values(about["replaced_by"], NamedNode)
    is_deprecated = any(flag.lower() in ("true", "1") for flag in _values(about["deprecated"]))
    return Term(
        concept.value,
        name=next(iter(names), None),
        description=next(iter(descriptions), None),
        synonyms=synonyms + labels.texts(about["hidden"]),
        alt_ids=_values(about["notation"]),
        parents=_values(about["broader"], NamedNode),
        is_obsolete=is_deprecated or bool(replaced_by),
        replaced_by=replaced_by,
    )


def _add_inverses(term: Term, about: dict[str, list[Any]], terms: dict[str, Term]) -> None:
    """Tell other terms what this one says of them: that they are narrower, or replaced by it."""
    for child in _values(about["narrower"], NamedNode):
        if child in terms:
            terms[child].parents.append(term.id)
    for old in _values(about["replaces"], NamedNode):
        terms.setdefault(old, Term(old, is_obsolete=True)).replaced_by.append(term.id)


def _values(objects: list[Any], kind: type[Any] = Literal) -> list[str]:
    return [item.value for item in objects if isinstance(item, kind)]
