"""Files of head, relation and tail, keyed by QID, by title or by any other name."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etl.columns import Field
from etl.delimited import has_header, read_batches
from etl.errors import InputError
from etl.intake import Intake
from etl.titles import QID_PATTERN, wikidata_ids
from etl.triples.graph import SourceGraph

FIELDS = (
    Field("head", "subject s h source from headid"),
    Field("relation", "predicate property p r rel relationid"),
    Field("tail", "object o t target to tailid"),
)


def read(paths: Mapping[str, Path], intake: Intake) -> SourceGraph:
    """`paths` has a file for each split. Names are numbered as they first appear."""
    ends: list[pa.DictionaryArray] = []
    middles, sizes = [], {}
    for split, path in paths.items():
        sizes[split] = 0
        for batch in read_batches(path, FIELDS, intake):
            if not sizes[split]:
                _check_order(batch, path, intake)
            ends += (batch[end].combine_chunks().dictionary_encode() for end in ("head", "tail"))
            middles.append(batch["relation"].combine_chunks().dictionary_encode())
            sizes[split] += len(batch)
    intake.check()
    if not sizes["train"]:
        raise InputError(f"{paths['train']} has no triples")

    nodes, end_ids = _number(ends)
    relations, relation_ids = _number(middles)
    ids = {"head": end_ids[0::2], "relation": relation_ids, "tail": end_ids[1::2]}
    edges = pa.table({name: pa.chunked_array(chunks) for name, chunks in ids.items()})
    starts = np.cumsum([0, *sizes.values()])
    splits = {split: [edges.slice(starts[at], sizes[split])] for at, split in enumerate(sizes)}
    return SourceGraph(nodes, relations, dict(splits))


def _number(chunks: list[pa.DictionaryArray]) -> tuple[pa.Table, list[pa.Array]]:
    unified = pa.chunked_array(chunks).unify_dictionaries().chunks
    names = unified[0].dictionary
    if _mostly(wikidata_ids(names[:1000]), "^[QP][0-9]+$"):
        names = wikidata_ids(names)
    merged = names.dictionary_encode()
    table = pa.table({"id": np.arange(len(merged.dictionary)), "name": merged.dictionary})
    return table, [merged.indices.take(chunk.indices) for chunk in unified]


def _mostly(column: pa.Array | pa.ChunkedArray, pattern: str) -> bool:
    return (pc.mean(pc.match_substring_regex(column, pattern)).as_py() or 0) > 0.9


def _check_order(batch: pa.Table, path: Path, intake: Intake) -> None:
    """Refuse what is plainly head, tail, relation."""
    rows = batch.slice(0, 1000)
    numbers = all(_mostly(rows[field.name], "^[0-9]+$") for field in FIELDS)
    counted = any(reject["line"] == 1 and reject["file"] == str(path) for reject in intake.rejects)
    if numbers and counted:
        raise InputError(
            f"{path} looks like OpenKE's, where the order is head, tail, relation: name the "
            "folder that holds it with entity2id.txt and relation2id.txt"
        )
    distinct = {field.name: len(rows[field.name].unique()) for field in FIELDS}
    few_tails = len(rows) >= 100 and 2 * distinct["relation"] > len(rows) > 10 * distinct["tail"]
    by_shape = (few_tails or _relations_are_heads(batch)) and not has_header(path, FIELDS)
    if by_shape or (_mostly(rows["relation"], QID_PATTERN) and _mostly(rows["tail"], "^P[0-9]+$")):
        raise InputError(
            f"{path}: the relations seem to be in the tail's column. Order the columns as head, "
            "relation, tail, or name them in a header"
        )


def _relations_are_heads(rows: pa.Table) -> bool:
    """Whether the second column is much more like the first than the third is."""
    heads, relations, tails = (rows[field.name].unique() for field in FIELDS)
    if len(relations) <= max(len(tails), 4):
        return False

    def likeness(names: pa.Array) -> float:
        shared = pc.is_in(names, heads).true_count
        return shared / (len(names) + len(heads) - shared)

    return likeness(relations) > max(0.1, 2 * likeness(tails))
