"""Find the nearest of a million real names, beside scikit-learn's TF-IDF and a sparse product.

    python -m benchmarks.nearest_names [NAMES]

Needs scikit-learn. A query is one of the names with a typo, and recall is how often that name is
found. Both sides run on one thread, and the times are the processor's.
"""

import html
import random
import re
import string
import sys
import time

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import TfidfVectorizer
from xopen import xopen

from benchmarks.common import data_folder, show
from modelling.knowledge.nearest_names import NearestNames

NAMES = 1_000_000
QUERIES = 2000
COUNT = 10
QUERIES_PER_PRODUCT = 50
"""Bounds the memory of the peer's product, in which a query has a score for a fifth of names."""
ANCHOR = re.compile(r"\[\[(?:[^][|]*\|)?([^][|]+)]]")


def real_names(count):
    """Return a seeded sample of the places' aliases and the wikis' anchors."""
    with xopen(data_folder() / "vocabularies/places/aliases.tsv.xz", encoding="utf-8") as lines:
        names = {line.split("\t")[0] for line in lines}
    for dump in data_folder().glob("wikipedia/*/*.xml.*"):
        with xopen(dump, encoding="utf-8") as lines:
            names.update(html.unescape(name) for line in lines for name in ANCHOR.findall(line))
    return random.Random(0).sample(sorted(names), count)


def with_typo(name, chance):
    """Return the name with one letter dropped, added, changed or swapped with the next."""
    at = chance.randrange(len(name))
    letter = chance.choice(string.ascii_lowercase)
    pair = name[at : at + 2]
    typed = chance.choice([pair[1:], letter + pair, letter + pair[1:], pair[::-1]])
    return name[:at] + typed + name[at + 2 :]


class ScikitLearnNames:
    """The usual recipe, with the same `search` as `NearestNames`."""

    def __init__(self, names):
        self.vectorizer = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode", dtype=np.float32
        )
        self.by_gram = self.vectorizer.fit_transform(names.to_pylist()).T.tocsr()

    def search(self, queries, count):
        vectors = self.vectorizer.transform(queries)
        found = []
        for first in range(0, len(queries), QUERIES_PER_PRODUCT):
            product = vectors[first : first + QUERIES_PER_PRODUCT] @ self.by_gram
            for row in range(product.shape[0]):
                own = slice(product.indptr[row], product.indptr[row + 1])
                cosines, names = product.data[own], product.indices[own]
                best = np.argpartition(-cosines, min(count, len(cosines)) - 1)[:count]
                best = best[np.argsort(-cosines[best])]
                found.append((np.full(len(best), first + row), names[best], cosines[best]))
        return [np.concatenate(column) for column in zip(*found, strict=True)]


def measure(kind, names, queries, sources):
    """Return the seconds to build and to search, and how often a query's source was found."""
    started = time.process_time()
    index = kind(names)
    building = time.process_time() - started

    index.search(queries[: len(queries) // 4], COUNT)  # Loads the kernel.
    started = time.process_time()
    query, name, _ = index.search(queries, COUNT)
    searching = time.process_time() - started
    return building, searching, np.sum(sources[query] == name) / len(queries)


def compare(names):
    chance = random.Random(0)
    sources = np.array(chance.sample(range(len(names)), QUERIES))
    queries = [with_typo(names[source], chance) for source in sources]
    column = pa.array(names)
    ours = measure(NearestNames, column, queries, sources)
    peers = measure(ScikitLearnNames, column, queries, sources)
    print(f"{len(names):,} names, {len(queries):,} queries, the best {COUNT} of each")
    show("Building", ours[0], peers[0], "s")
    show("Searching", ours[1], peers[1], "s")
    print(f"Recall: {ours[2]:.1%} against {peers[2]:.1%}")


if __name__ == "__main__":
    compare(real_names(int(sys.argv[1]) if sys.argv[1:] else NAMES))
