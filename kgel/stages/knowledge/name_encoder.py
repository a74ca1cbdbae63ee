"""Tune the name encoder on the entities' synonyms, and encode every name."""

import pyarrow as pa

from kgel.stages.artifact_io import knowledge_of
from kgel.stages.job import Job
from kgel.stages.knowledge.aliases import uses_in
from kgel_common.devices import pick_device
from modelling.candidates.config import EncoderGeneratorConfig
from modelling.encoders.name_encoder import NameEncoder, name_vectors, names_in
from modelling.encoders.name_tuning import tuned_encoder
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

MIN_PRIOR = 0.1
"""An alias that means an entity less often than this is no synonym of its other names."""
MIN_DOCUMENTS = 4
"""A name that only the training corpora have is tuned on if so many documents use it. With fewer,
the ranker would train on likenesses that the document's own label had raised."""
_SYNONYMS = f"""
    WITH used AS (
        SELECT alias, entity, sum(weight) AS uses, count(*) AS documents
        FROM uses GROUP BY ALL
    )
    SELECT alias AS name, entity FROM aliases LEFT JOIN used USING (alias, entity)
    WHERE prior >= {MIN_PRIOR}
        AND (uses IS NULL OR round(weight - uses, 6) > 0 OR documents >= {MIN_DOCUMENTS})
    UNION FROM own_names
    ORDER BY ALL
"""


def build(
    job: Job,
    entities: Artifact,
    aliases: Artifact,
    training: list[Artifact],
    config: EncoderGeneratorConfig,
) -> None:
    """Write the encoder and the names' vectors. `training` are the corpora among the aliases."""
    job.device = pick_device(job.wanted_device)
    store = knowledge_of([entities, aliases])
    with scratch(job.work / "spill", aliases=aliases.file(t.ALIASES)) as db:
        db.register("uses", uses_in(training, entities.read(interim.REDIRECTS)))
        db.register("own_names", pa.concat_tables(store.scan_entities("short_name", "entity")))
        synonyms = db.sql(_SYNONYMS).to_arrow_table()

    names = names_in(store)
    parts, features = tuned_encoder(
        names,
        synonyms,
        model=str(config.model),
        with_transformer=config.transformer,
        steps=config.steps,
        seed=config.seed,
        device=job.device,
        report=job.report,
    )
    job.out.write(interim.NAME_ENCODER, parts)
    job.out.write(interim.NAME_FEATURES, features)
    batches = ([table] for table in name_vectors(NameEncoder(parts, features, job.device), names))
    job.out.stream_together([interim.NAME_VECTORS], job.counting(batches, "names", len(names)))
    job.notes["synonyms"] = len(synonyms)
