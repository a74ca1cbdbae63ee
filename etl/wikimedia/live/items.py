"""Wikidata's items by id, through its API."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from etl.wikimedia.dumps.wikidata import ANY_LANGUAGE, Batch, as_batch, entity_type
from etl.wikimedia.live.api import BATCH, Api
from warehouse.store.files import beside, digest


def fetch_items(api: Api, qids: Sequence[str], language: str, memory: Path) -> Iterator[Batch]:
    """Each batch is kept in the folder `memory`, so that a killed crawl resumes."""
    kind = entity_type(language)
    question = {
        "action": "wbgetentities",
        "format": "json",
        "languages": f"{language}|{ANY_LANGUAGE}",
    }
    question["props"] = "info|labels|descriptions|aliases|claims"
    for first in range(0, len(qids), BATCH):
        ids = "|".join(qids[first : first + BATCH])
        files = [memory / f"{digest(ids)}.{part}" for part in ("items", "facts")]
        if not all(file.exists() for file in files):
            given = api.send(question | {"ids": ids}, "entities")["entities"]
            found = {
                qid: msgspec.convert(one, kind)
                for qid, one in given.items()
                if "missing" not in one
            }
            merged = [(qid, entity.id) for qid, entity in found.items() if qid != entity.id]
            for table, file in zip(as_batch(list(found.values()), merged), files, strict=True):
                pq.write_table(table, draft := beside(file))
                draft.replace(file)
        items, facts = (pq.ParquetFile(file).read() for file in files)
        yield items, facts
