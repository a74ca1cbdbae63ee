"""Small graphs with structure that TransE can learn."""

import numpy as np

from kg.graph import Graph


def grid(side=24):
    """Return a graph of a grid's points, joined by the moves of a king and a knight."""
    moves = [(0, 1), (1, 0), (1, 1), (1, -1), (2, 1), (1, 2)]
    triples = [
        (x * side + y, relation, (x + dx) * side + y + dy)
        for x in range(side)
        for y in range(side)
        for relation, (dx, dy) in enumerate(moves)
        if 0 <= x + dx < side and 0 <= y + dy < side
    ]
    return Graph(side * side, len(moves), np.array(triples))


def random_triples(random, count, entities, relations):
    """Return uniformly drawn ids of head, relation and tail, with shape [count, 3]."""
    return random.integers([entities, relations, entities], size=(count, 3))


def as_text(triples):
    """Return triples of ids as a table of names, with tabs and no header."""
    return "".join(f"n{head}\tr{relation}\tn{tail}\n" for head, relation, tail in triples)
