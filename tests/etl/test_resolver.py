"""The order in which names are matched to entities and nodes."""

import pyarrow as pa
import pytest

from etl.knowledge.resolver import match_entities, match_nodes

REDIRECTS = pa.table({"title": ["Ireland", "Erin", "Corcaigh"], "entity": ["Eire", "Eire", "Cork"]})
ENTITIES = pa.table({"entity": ["Q10", "Cork", "Eire"], "node": ["Q500", "Cork", "Q27"]})


def as_pairs(matches):
    return list(zip(matches.rows.tolist(), matches.targets.to_pylist(), strict=True))


def test_an_entity_takes_its_own_title_or_else_its_first_redirect():
    titles = pa.array(["Corcaigh", "Erin", "Ireland", "Cork", "Mars"])
    assert as_pairs(match_entities(titles, REDIRECTS)) == [(1, "Eire"), (3, "Cork"), (4, "Mars")]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Q10", "Q27", "Cork", "Q27"], [(1, "Q27"), (2, "Cork")]),
        (["Mars", "Eire", "Q10"], [(1, "Q27"), (2, "Q500")]),
        (["Mars"], []),
    ],
)
def test_names_are_titles_only_if_none_is_a_node(names, expected):
    assert as_pairs(match_nodes(pa.chunked_array([names]), ENTITIES)) == expected
