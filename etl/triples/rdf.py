"""Read RDF as triples between nodes. A statement whose object is a literal is left out."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyoxigraph import BlankNode, NamedNode

from etl.io.files import plain_name
from etl.io.rdf import BATCH_SIZE, is_by_line, read_statements
from etl.io.read_log import ReadLog
from etl.knowledge.titles import wikidata_ids
from etl.triples.graph import PARTS


def read(path: Path, syntax: str, read_log: ReadLog) -> Iterator[pa.Table]:
    """Yield batches of head, relation and tail. A node's name is its IRI, or its Wikidata id."""
    by_line = is_by_line(syntax)
    statements = read_statements(path, syntax, read_log)
    blanks: dict[str, str] = {}

    def name(node: Any) -> str:
        if isinstance(node, NamedNode):
            return node.value
        if by_line:
            return str(node)
        # The parser gives `[ ]` a random label, and the same file must give the same names.
        return blanks.setdefault(node.value, f"_:{plain_name(path)}-{len(blanks)}")

    while batch := list(islice(statements, BATCH_SIZE)):
        triples = [
            (name(quad.subject), quad.predicate.value, name(quad.object))
            for quad in batch
            if isinstance(quad.object, NamedNode | BlankNode)
        ]
        if literals := len(batch) - len(triples):
            read_log.notes["triples_with_a_literal"] += literals
        if triples:
            columns = [wikidata_ids(pa.array(column)) for column in zip(*triples, strict=True)]
            yield pa.table(columns, PARTS)
