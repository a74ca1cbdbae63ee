"""Fetch Wikidata's items by id, through its API."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.parquet as pq

from etl.wikimedia.live.api import BATCH_SIZE, Api
from etl.wikimedia.wikidata_json import ANY_LANGUAGE, Batch, as_batch, entity_type
from warehouse.store.files import beside, digest


def fetch_items(api: Api, qids: Sequence[str], language: str, cache: Path) -> Iterator[Batch]:
    """Yield the items in batches. Each is kept in the folder `cache`, so that a crawl resumes."""
    entity_struct = entity_type(language)
    parameters = {
        "action": "wbgetentities",
        "format": "json",
        "languages": f"{language}|{ANY_LANGUAGE}",
        "props": "info|labels|descriptions|aliases|claims",
    }
    for start in range(0, len(qids), BATCH_SIZE):
        ids = "|".join(qids[start : start + BATCH_SIZE])
        items_file = cache / f"{digest(ids)}.items"
        facts_file = cache / f"{digest(ids)}.facts"
        if not (items_file.exists() and facts_file.exists()):
            reply = api.send(parameters | {"ids": ids}, "entities")
            batch = _batch_of(reply["entities"], entity_struct)
            for table, file in zip(batch, (items_file, facts_file), strict=True):
                draft = beside(file)
                pq.write_table(table, draft)
                draft.replace(file)
        yield pq.ParquetFile(items_file).read(), pq.ParquetFile(facts_file).read()


def _batch_of(by_qid: dict[str, Any], entity_struct: Any) -> Batch:
    """Convert a reply's entities. One that was merged has the old id as key and the new within."""
    entities = {
        qid: msgspec.convert(fields, entity_struct)
        for qid, fields in by_qid.items()
        if "missing" not in fields
    }
    merged = [(qid, entity.id) for qid, entity in entities.items() if qid != entity.id]
    return as_batch(list(entities.values()), merged)
