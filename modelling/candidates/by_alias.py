"""Candidates from the knowledge base's aliases and its entities' own names."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain

from modelling.candidates.interface import Candidate, CandidateGenerator, MarkedText
from modelling.knowledge.priors import Priors, look_up_priors
from modelling.text.normaliser import normalise
from modelling.text.short_forms import short_forms, usual_shortenings

MAX_CANDIDATES = 400
"""Bounds the time that a name of very many meanings takes to link."""
LONG_FORM_SHARE = 2 / 3
"""The share of a short form's prior that goes to its long forms, so that they come first."""


class AliasGenerator(CandidateGenerator):
    """Gives a mention the entities of its alias, and a short form those of its long forms too."""

    def generate(self, texts: Sequence[MarkedText]) -> list[list[Candidate]]:
        """Return each mention's entities by falling prior."""
        names_by_text = [text.names for text in texts]
        priors = self.look_up(list(dict.fromkeys(chain.from_iterable(names_by_text))))
        ranked = {name: _ranked(of_name) for name, of_name in priors.items()}
        key_of = dict(zip(priors, normalise(priors), strict=True))
        likeliest = {name: candidates[0][0] for name, candidates in ranked.items() if candidates}
        forms_of = self._short_forms(likeliest)

        lists = []
        for names in names_by_text:
            distinct = dict.fromkeys(names)
            meanings_of_form = defaultdict(set)
            for name in distinct.keys() & likeliest.keys():
                for form in forms_of[name]:
                    meanings_of_form[form].add(likeliest[name])
            in_text = {
                name: _ranked(_with_long_forms(priors[name], meanings_of_form[key_of[name]]))
                for name in distinct
                if key_of[name] in meanings_of_form
            }
            lists += [in_text.get(name, ranked[name]) for name in names]
        return lists

    def look_up(self, names: list[str]) -> dict[str, Priors]:
        """Return the priors of each distinct name. Override this to find more."""
        return look_up_priors(names, self.knowledge)

    def _short_forms(self, entity_of_name: dict[str, str]) -> dict[str, set[str]]:
        rows = self.knowledge.find_entities(entity_of_name.values())
        are_people = self.knowledge.are_people(rows).tolist()
        return {
            name: short_forms(name, usual_shortenings(is_person))
            for name, is_person in zip(entity_of_name, are_people, strict=True)
        }


def _with_long_forms(priors: Priors, entities: Collection[str]) -> Priors:
    """Return a short form's priors, after the `entities` of its long forms take their share."""
    share = LONG_FORM_SHARE if priors else 1.0
    joined = {entity: prior * (1 - share) for entity, prior in priors.items()}
    for entity in entities:
        joined[entity] = joined.get(entity, 0) + share / len(entities)
    return joined


def _ranked(priors: Priors) -> list[Candidate]:
    return sorted(priors.items(), key=lambda item: (-item[1], item[0]))[:MAX_CANDIDATES]
