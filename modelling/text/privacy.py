"""Which words of its training texts a model may hold. A model is shared, and they are not."""

from collections import Counter
from collections.abc import Callable, Iterable

MIN_TEXTS = 3
"""A word in fewer training texts may be a password or a private name, and teaches little."""


def shareable_words(
    training: Iterable[str], knowledge_base: Iterable[str], split: Callable[[str], list[str]]
) -> set[str]:
    """Return, in lower case, the words that are common in training or are the knowledge base's.

    `split` gives a text's words. A text that is there several times counts once.
    """
    counts = Counter(word for text in set(training) for word in set(split(text.lower())))
    common = {word for word, count in counts.items() if count >= MIN_TEXTS}
    return common.union(word for text in knowledge_base for word in split(text.lower()))
