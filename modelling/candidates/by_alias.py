"""Candidates from the knowledge base's aliases and its entities' own names."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from modelling.candidates.blending import blended, ranked
from modelling.candidates.interface import BY_ALIAS, Candidate, CandidateGenerator, MarkedText
from modelling.knowledge.priors import in_usual_case, keys_of, look_up_priors
from modelling.text.abbreviations import definitions
from modelling.text.short_forms import short_forms, usual_shortenings
from modelling.text.tokeniser import TOKEN

BY_DEFINITION = "definition"
BY_SHORT_FORM = "short form"
LONG_FORM_SHARE = 2 / 3
"""The share of a short form's prior that goes to its long forms, so that they come first."""
DEFINED_SHARE = 0.9
"""The same, where the text defines the short form. The rest is for a definition misread."""
OVERRULED_LIKENESS = 0.3
"""The likeness of an abbreviation's usual entities, where the text defines it as something else."""

Lists = dict[str, list[Candidate]]
"""By name, its candidates by falling prior."""


class AliasGenerator(CandidateGenerator):
    """Gives a mention the entities of its alias, and a short form those of its long forms too."""

    def generate(self, texts: Sequence[MarkedText]) -> list[list[Candidate]]:
        """Return each mention's entities by falling prior."""
        long_forms = [long_forms_in(text.text) for text in texts]
        names_by_text = list(map(self._names_in, texts, long_forms))
        distinct = list(dict.fromkeys(chain.from_iterable(names_by_text)))
        spelt_out = [
            _spelt_out(names, long_form_of)
            for names, long_form_of in zip(names_by_text, long_forms, strict=True)
        ]
        expansions = chain.from_iterable(in_text.values() for in_text in spelt_out)
        found = self.look_up(list(dict.fromkeys(chain(distinct, expansions))))
        key_of = dict(zip(distinct, keys_of(distinct), strict=True))
        forms_of = self._short_forms({name: found[name][0] for name in distinct if found[name]})

        lists = []
        for names, long_form_of, expanded in zip(names_by_text, long_forms, spelt_out, strict=True):
            in_text = {name: found[name] for name in names}
            in_text = self.with_short_forms(in_text, key_of, forms_of)
            for name, expansion in expanded.items():
                if name in long_form_of:
                    in_text[name] = _as_defined(found[name], found[expansion], expansion)
                elif top_likeness(found[expansion]) > top_likeness(in_text[name]):
                    in_text[name] = _found_as(BY_DEFINITION, found[expansion], expansion)
            lists += [in_text[name] for name in names]
        return lists

    def look_up(self, names: list[str]) -> Lists:
        """Return each distinct name's candidates, whatever its text. Override this to find more."""
        priors = look_up_priors(names, self.knowledge)
        weights = self.knowledge.name_weights(keys_of(names))
        return {
            name: ranked(
                Candidate(entity, prior, BY_ALIAS, 1.0, None, uses)
                for entity, prior in priors[name].items()
            )
            for name, uses in zip(names, weights, strict=True)
        }

    def with_short_forms(
        self, lists: Lists, key_of: dict[str, str], forms_of: dict[str, set[str]]
    ) -> Lists:
        """Return one text's lists, where a short form also has what its long forms mean."""
        meanings = meanings_of_forms(lists, forms_of, BY_SHORT_FORM)
        return lists | {
            name: blended(lists[name], meanings[key_of[name]], LONG_FORM_SHARE)
            for name in lists
            if key_of[name] in meanings
        }

    def _names_in(self, text: MarkedText, long_form_of: dict[str, str]) -> list[str]:
        """Return a text's mentions. If it is all in one case, they are put in their usual one."""
        names = text.names
        if not (text.text.islower() or text.text.isupper()):
            return names
        usual = in_usual_case(names, self.knowledge)
        return [
            name if name in long_form_of else form for name, form in zip(names, usual, strict=True)
        ]

    def _short_forms(self, likeliest: dict[str, Candidate]) -> dict[str, set[str]]:
        rows = self.knowledge.find_entities(candidate.entity for candidate in likeliest.values())
        are_people = self.knowledge.are_people(rows).tolist()
        return {
            name: short_forms(name, usual_shortenings(is_person))
            for name, is_person in zip(likeliest, are_people, strict=True)
        }


def top_likeness(candidates: list[Candidate]) -> float:
    """Return the highest likeness in a list, or 0 if it is empty."""
    return max((candidate.likeness for candidate in candidates), default=0.0)


def meanings_of_forms(lists: Lists, forms_of: dict[str, set[str]], found_by: str) -> Lists:
    """Return, by short form, the likeliest entity of each name that has it, all equally likely."""
    meanings: dict[str, dict[str, Candidate]] = defaultdict(dict)
    for name, candidates in lists.items():
        for form in forms_of.get(name, ()):
            top = candidates[0]
            meaning = Candidate(top.entity, 1.0, found_by, top.likeness, top.matched or name)
            meanings[form].setdefault(top.entity, meaning)
    return {form: list(by_entity.values()) for form, by_entity in meanings.items()}


def long_forms_in(text: str) -> dict[str, str]:
    """Return what each abbreviation that a text defines stands for. The first definition holds."""
    found = reversed(definitions(text))
    return {text[slice(*short)]: text[slice(*long)] for short, long in found}


def _spelt_out(names: list[str], long_form_of: dict[str, str]) -> dict[str, str]:
    """Return the names that are or hold a defined abbreviation, each with that spelt out."""
    if not long_form_of:
        return {}
    expansions = {
        name: long_form_of.get(name)
        or TOKEN.sub(lambda token: long_form_of.get(token[0], token[0]), name)
        for name in dict.fromkeys(names)
    }
    return {name: expansion for name, expansion in expansions.items() if expansion != name}


def _as_defined(usual: list[Candidate], defined: list[Candidate], long: str) -> list[Candidate]:
    """Return an abbreviation's candidates, of which those of its long form come first."""
    meant = {candidate.entity for candidate in defined}
    usual = [
        one if one.entity in meant else one._replace(likeness=OVERRULED_LIKENESS)
        for one in usual
        if one.found_by == BY_ALIAS
    ]
    return blended(usual, _found_as(BY_DEFINITION, defined, long), DEFINED_SHARE)


def _found_as(found_by: str, candidates: list[Candidate], name: str) -> list[Candidate]:
    """Return the candidates of another name, as those of a mention that stands for it."""
    return [one._replace(found_by=found_by, matched=one.matched or name) for one in candidates]
