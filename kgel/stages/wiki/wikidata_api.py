"""Ask Wikidata's API for just the knowledge base's items."""

from etl.wikimedia.client import RatePolicy
from etl.wikimedia.live.api import Api
from etl.wikimedia.live.items import fetch_items
from kgel.config.settings import Wikidata
from kgel.stages.artifact_io import qids_in
from kgel.stages.job import Job
from warehouse.schema import interim
from warehouse.store.artifacts import Artifact


def build(job: Job, sources: list[Artifact], wikidata: Wikidata, language: str) -> None:
    """Write the items whose QIDs `sources` hold, and the facts that they state."""
    assert wikidata.api
    api = Api(wikidata.api, RatePolicy(wikidata.contact))
    qids = qids_in(sources).to_pylist()
    batches = fetch_items(api, qids, language, job.work / "cache")
    job.out.stream_together(
        (interim.ITEMS, interim.FACTS), job.counting(batches, "items", len(qids))
    )
