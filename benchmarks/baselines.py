"""The simple baselines that a linker has to beat, on the corpora of a built workspace.

    python -m benchmarks.baselines vocabulary|places|wiki WORKSPACE

The workspace is that of examples/diseases.toml, places.toml or wiki-pt.toml, or of a project laid
out like it. The scores are kgel's own metrics.
"""

import math
import sys
from collections import Counter, defaultdict
from itertools import chain

import numpy as np
import pyarrow as pa

from benchmarks.common import published
from etl.corpora.documents import Document, Mention, as_tables
from kgel.stages.artifact_io import corpus_in
from modelling.data.corpus import CandidateLists, Corpus
from modelling.data.predictions import Predictions
from modelling.data.ragged import runs
from modelling.evaluation import metrics
from modelling.evaluation.alignment import Alignment
from modelling.evaluation.labelling import MAIN_METRIC
from modelling.knowledge.nearest_names import NearestNames
from modelling.text.abbreviations import definitions
from modelling.text.tokeniser import TOKEN, WORD, words
from warehouse.schema import interim
from warehouse.schema import tables as t

MIN_LINK_PROBABILITY = 0.3
MAX_ACRONYM = 5
VOTE = 4.0
"""In log population, the worth of another name with a place in the same state."""


def vocabulary(artifacts):
    """The nearest name by 3-grams, and a dictionary. Both with and without the training names."""
    records = artifacts["knowledge_base"].read(interim.RECORDS).to_pylist()
    own = {folded(row["name"]): row["title"] for row in reversed(records)}
    synonyms = {folded(name): row["title"] for row in reversed(records) for name in row["aliases"]}
    labelled = {"no labels": {}, "training names": training_names(artifacts)}
    for title, trained in labelled.items():
        entity_of = synonyms | own | trained
        print_accuracy(f"Nearest name, {title}", nearest_name(entity_of), artifacts)
        worded = {name: entity for name, entity in entity_of.items() if not name.isdigit()}
        print_f1(f"Dictionary, {title}", Dictionary(worded, folded_word).link, "all", artifacts)


def places(artifacts):
    """The most populous place of a name; and that with the training names and a vote of states."""
    populations = defaultdict(dict)
    for row in artifacts["knowledge_base"].read(interim.NAMES).to_pylist():
        populations[folded(row["alias"])][row["title"]] = row["count"]
    described = artifacts["entities"].read(t.ENTITIES, "entity", "name", "description").to_pylist()
    state_of = {row["entity"]: state(row["name"], row["description"]) for row in described}
    trained = training_names(artifacts)

    def most_populous(text, names):
        return [commonest(populations[folded(name)]) for name in names]

    def with_vote(text, names):
        keys = [folded(name) for name in names]
        states = ({state_of[place] for place in populations[key]} for key in set(keys))
        votes = Counter(chain.from_iterable(states))

        def scores(key):
            return {
                place: math.log1p(population) + VOTE * votes[state_of[place]]
                for place, population in populations[key].items()
            }

        return [trained.get(key) or commonest(scores(key)) for key in keys]

    print_accuracy("Most populous", most_populous, artifacts)
    print_accuracy("With training names and a vote", with_vote, artifacts)


def state(name, description):
    """Return "Ohio, United States" for "town in Ohio, United States", and for Ohio itself."""
    within = description.partition(" in ")[2]
    return within if ", " in within else f"{name}, {within}"


def wiki(artifacts):
    """Each name that is a link in enough of the pages that hold it, with its commonest target."""
    targets = defaultdict(Counter)
    linking_pages = defaultdict(set)
    links = artifacts["page_links"].read(interim.WIKI_LINKS, "title", "role", "anchor", "entity")
    for title, role, anchor, entity in zip(*links.to_pydict().values(), strict=True):
        if role in ("train", "other"):
            name = " ".join(words(anchor))
            targets[name][entity] += 1
            linking_pages[name].add(title)

    anchors = Dictionary(targets)
    titles = set().union(*linking_pages.values())
    holding_pages = Counter()
    for page in artifacts["pages"].read(interim.PAGES, "title", "text").to_pylist():
        if page["title"] in titles:
            holding_pages.update({name for _, _, name in anchors.matches(words(page["text"]))})

    entity_of = {
        name: commonest(counts)
        for name, counts in targets.items()
        if len(linking_pages[name]) > MIN_LINK_PROBABILITY * holding_pages[name]
    }
    print_f1("Link probability", Dictionary(entity_of).link, "first", artifacts)


class Dictionary:
    """Finds names in texts. A name is its words, each put through `fold`, with spaces between."""

    def __init__(self, entity_of, fold=str):
        self.entity_of = entity_of
        self.fold = fold
        self.beginnings = {
            name[:at] for name in entity_of for at, letter in enumerate(f"{name} ") if letter == " "
        }

    def matches(self, text_words):
        """Yield the first word, the last word and the name of every match."""
        for first, name in enumerate(text_words):
            last = first
            while name in self.beginnings:
                if name in self.entity_of:
                    yield first, last, name
                last += 1
                if last == len(text_words):
                    break
                name = f"{name} {text_words[last]}"

    def link(self, text):
        """Yield the start, end and entity of each longest match, from left to right."""
        found = list(WORD.finditer(text))
        matches = self.matches([self.fold(word[0]) for word in found])
        longest = {first: (last, name) for first, last, name in matches}
        done = -1
        for first, (last, name) in longest.items():
            if first > done:
                yield found[first].start(), found[last].end(), self.entity_of[name]
                done = last


def nearest_name(entity_of):
    """Return a function that spells out a text's abbreviations, and takes the nearest names."""
    known = list(entity_of)
    index = NearestNames(pa.array(known))

    def link(text, names):
        long_forms = {text[slice(*short)]: text[slice(*long)] for short, long in definitions(text)}
        keys = [folded(TOKEN.sub(lambda m: long_forms.get(m[0], m[0]), name)) for name in names]
        query, nearest, _ = index.search(keys, 1)
        found = {
            keys[one]: entity_of[known[name]] for one, name in zip(query, nearest, strict=True)
        }
        return [entity_of.get(key, found.get(key)) for key in keys]

    return link


def training_names(artifacts):
    """Return the commonest label of each name in the corpus `train`."""
    labels = defaultdict(Counter)
    for row in artifacts["candidates_train"].read(t.MENTIONS, "mention", "gold").to_pylist():
        labels[folded(row["mention"])][row["gold"]] += 1
    return {name: commonest(counts) for name, counts in labels.items()}


def folded(name):
    return " ".join(map(folded_word, words(name)))


def folded_word(word):
    """Return a word in lower case, unless it is an acronym: `AS` is a disease and `as` is not."""
    return word if word.isupper() and len(word) <= MAX_ACRONYM else word.lower()


def commonest(counts):
    return max(counts, key=counts.get, default=None)


def scored_corpora(artifacts):
    """Yield the name and the corpus of each dataset but the training one."""
    for stage, artifact in artifacts.items():
        if stage.startswith("candidates_") and not stage.endswith("train"):
            yield stage.removeprefix("candidates_"), corpus_in(artifact)


def as_predictions(entities):
    """Return the predictions that give each mention this entity, or NIL for None."""
    answered = np.flatnonzero([entity is not None for entity in entities])
    certain = np.ones(len(answered))
    ids, entity = np.unique([entities[mention] for mention in answered], return_inverse=True)
    lists = CandidateLists(ids.tolist(), answered, entity, certain)
    return Predictions(lists, certain, certain, np.zeros(len(entities)))


def print_accuracy(title, link, artifacts):
    """Score `link(text, names)`, which returns the entity of each given mention."""
    for dataset, corpus in scored_corpora(artifacts):
        entities = []
        for run in runs(corpus.document):
            text = corpus.documents["text"][corpus.document[run.start]].as_py()
            entities += link(text, corpus.mentions["mention"][run.start : run.stop].to_pylist())
        accuracy = metrics.is_correct(corpus, as_predictions(entities)).mean()
        print(f"{title}: {dataset} accuracy {100 * accuracy:.1f}")


def print_f1(title, link, labelling, artifacts):
    """Score `link(text)`, which yields the start, end and entity of each link."""
    for dataset, corpus in scored_corpora(artifacts):
        documents = [
            Document(row["doc_id"], row["text"], 1, [Mention(*one) for one in link(row["text"])])
            for row in corpus.documents.to_pylist()
        ]
        found = Corpus(*as_tables(documents))
        predictions = as_predictions(found.mentions["gold"].to_pylist())
        totals = Alignment(corpus, found, predictions, labelling).counts().sum(axis=0)
        metric = MAIN_METRIC[labelling]
        score = metrics.from_plain_text_counts(totals, labelling)[metric]
        print(f"{title}: {dataset} {metric} {100 * score:.1f}")


if __name__ == "__main__":
    BASELINES = {"vocabulary": vocabulary, "places": places, "wiki": wiki}
    if len(sys.argv) != 3 or sys.argv[1] not in BASELINES:
        sys.exit(__doc__)
    BASELINES[sys.argv[1]](published(sys.argv[2])[1])
