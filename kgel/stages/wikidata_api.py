"""Ask Wikidata's API for just the knowledge base's items."""

from etl.wiki.api import Api
from etl.wiki.items import fetch_items
from kgel.job import Job
from kgel.mapping import manners_of
from kgel.settings import Wikidata
from kgel.stages._tables import qids_in
from warehouse import interim
from warehouse.artifacts import Artifact


def build(job: Job, sources: list[Artifact], wikidata: Wikidata, language: str) -> None:
    assert wikidata.api
    api, qids = Api(wikidata.api, manners_of(wikidata.contact)), qids_in(sources).to_pylist()
    batches = fetch_items(api, qids, language, job.work / "answers")
    job.out.stream_together(
        (interim.ITEMS, interim.FACTS), job.counting(batches, "items", len(qids))
    )
