"""A made-up project of any size. At size 1 it has about AIDA's entities and mentions."""

import json
from itertools import product

import numpy as np

SETTINGS = """
[corpora]
train = { path = "train.jsonl", role = "train" }
validation = { path = "validation.jsonl", role = "validation" }
test = { path = "test.jsonl" }

[knowledge_base]
entities = "entities.tsv"
aliases = "aliases.tsv"

[mapping]
file = "mappings.tsv"

[graph.sources]
facts = "triples.tsv"

[transe]
dim = 96
epochs = 5

[word_vectors]
dim = 100

[models]
prior = {}
kgel = { epochs = 1 }
best = {}

[annotate]
inbox = "inbox"
schedule = ""
"""
MEANINGS = 10
"""Entities that share a name."""
TOPICS = 50
"""Groups of entities that share words and triples."""


def write_project(folder, size):
    """Write the project's files into a folder, and return its entities' titles."""
    random = np.random.default_rng(0)
    syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
    words = random.permutation(["".join(three) for three in product(syllables, repeat=3)]).tolist()
    count = max(int(4200 * size), 20) * MEANINGS
    topic = random.integers(TOPICS, size=count)
    members = [np.flatnonzero(topic == one) for one in range(TOPICS)]
    names = [words[-1 - entity // MEANINGS].title() for entity in range(count)]
    titles = [f"{name}_({words[entity % MEANINGS]})" for entity, name in enumerate(names)]

    def prose(about, length):
        """Return words by Zipf's law, three in ten of them from the topic's own thousand."""
        ranks = np.minimum(random.zipf(1.2, length), 1000)
        ranks += np.where(random.random(length) < 0.3, 1000 * about, 0)
        return " ".join(words[rank] for rank in ranks)

    def document(number):
        about = topic[random.integers(count)]
        text = ""
        mentions = []
        for entity in random.choice(members[about], 20):
            text += f"{prose(about, 9)} "
            span = {"start": len(text), "end": len(text) + len(names[entity])}
            mentions.append(span | {"entity": titles[entity]})
            text += f"{names[entity]}. "
        return json.dumps({"id": number, "text": text, "mentions": mentions})

    tables = {
        "entities.tsv": (f"{t}\t{prose(topic[e], 25)}" for e, t in enumerate(titles)),
        "aliases.tsv": (f"{names[e]}\t{t}\t{1 + e % MEANINGS}" for e, t in enumerate(titles)),
        "mappings.tsv": (f"{title}\tQ{entity + 1}" for entity, title in enumerate(titles)),
        "triples.tsv": (
            f"{titles[head]}\tP{(head + tail) % 200}\t{titles[tail]}"
            for some in members
            for head, tail in random.choice(some, (6 * len(some), 2))
        ),
    }
    for name, documents in (("train", 930), ("validation", 240), ("test", 220)):
        tables[f"{name}.jsonl"] = map(document, range(max(int(documents * size), 4)))
    (folder / "inbox").mkdir(parents=True)
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    (folder / "inbox/new.jsonl").write_text((folder / "test.jsonl").read_text())
    (folder / "kgel.toml").write_text(SETTINGS)
    return titles
