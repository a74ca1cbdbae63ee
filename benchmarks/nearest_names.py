"""Find the nearest of a million real names, beside scikit-learn's TF-IDF and a sparse product.

    python -m benchmarks.nearest_names [NAMES]

Needs scikit-learn. A query is one of the names with a typo, and recall is how often that name is
found. kgel ignores signs and scikit-learn does not, so the two find slightly different names: kgel
is asked for more of them until its recall is no lower. Both run on one thread, and the times are
the processor's.
"""

import html
import random
import re
import string
import sys
from time import process_time

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import TfidfVectorizer
from xopen import xopen

from benchmarks.common import data_folder, show, timed
from modelling.knowledge.nearest_names import NearestNames

NAMES = 1_000_000
QUERIES = 2000
COUNT = 10
MAX_COUNT = 30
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


def compare(names):
    chance = random.Random(0)
    sources = np.array(chance.sample(range(len(names)), QUERIES))
    queries = [with_typo(names[source], chance) for source in sources]
    column = pa.array(names)

    def searched(index, count):
        seconds, (query, name, _) = timed(lambda: index.search(queries, count), clock=process_time)
        return seconds, np.sum(sources[query] == name) / len(queries)

    peer_building, peer = timed(lambda: ScikitLearnNames(column), clock=process_time)
    building, index = timed(lambda: NearestNames(column), clock=process_time)
    print(f"{len(names):,} names and {len(queries):,} queries")
    show("Building", building, peer_building, "s")

    peer_searching, peer_recall = searched(peer, COUNT)
    print(f"scikit-learn's recall in {COUNT} names: {peer_recall:.2%}")
    searched(index, COUNT)  # Loads the kernel.
    for count in range(COUNT, MAX_COUNT + 1, COUNT // 2):
        searching, recall = searched(index, count)
        show(f"Searching, with {recall:.2%} in {count} names", searching, peer_searching, "s")
        if recall >= peer_recall:
            break


if __name__ == "__main__":
    compare(real_names(int(sys.argv[1]) if sys.argv[1:] else NAMES))
