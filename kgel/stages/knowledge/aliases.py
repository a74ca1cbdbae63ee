"""Build the alias table from a given one, the entities' names and the training corpora's labels.

aliases.sql weighs the three against each other. aliases_words.sql learns from the result which
words are synonyms, and which may be left out.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from etl.knowledge.resolver import resolve
from kgel.stages.artifact_io import UNQUALIFIED, corpus_in, described_in, resolved_corpus
from kgel.stages.job import Job
from modelling.data.columns import with_columns
from modelling.knowledge.alias_uses import SCHEMA, alias_uses
from modelling.knowledge.arrow_store import ArrowStore
from modelling.text.normaliser import normalise
from modelling.text.tokeniser import words_of_column
from warehouse.schema import interim
from warehouse.schema import tables as t
from warehouse.sql import scratch
from warehouse.store.artifacts import Artifact

MIN_ALIASES_TO_SAVE_INDEX = 50_000
"""The index of fewer names' 3-grams is built about as fast as it would be read."""


def build(
    job: Job,
    base: Artifact,
    wikidata: Artifact | None,
    entities: Artifact,
    training: list[Artifact],
    file: str | None,
) -> None:
    """Write each alias's entities with their priors. `file` names the given table in rejects."""
    redirects = entities.read(interim.REDIRECTS)
    names = base.read(interim.NAMES)
    if file:
        names = _of_known_entities(job, names, entities, redirects, file)
    records = base.read(interim.RECORDS, "title", "aliases", "popularity")
    with scratch(job.work / "spill", entities=entities.file(t.ENTITIES)) as db:
        db.register("redirects", redirects)
        db.register("described", described_in(wikidata))
        db.register("given", _with_entities(names.drop_columns("line"), redirects))
        db.register("resolved_records", _with_entities(records, redirects))
        db.register("all_uses", uses_in(training, redirects))
        db.execute("CREATE VIEW uses AS FROM all_uses SEMI JOIN entities USING (entity)")
        db.execute("SET VARIABLE is_wiki = ?", [file is None])
        db.execute(UNQUALIFIED)
        db.execute(Path(__file__).with_suffix(".sql").read_text())
        aliases = db.sql("FROM aliases").to_arrow_table()
        job.out.write(t.ALIASES, aliases)
        db.register("words", _words_of(aliases))
        db.execute(Path(__file__).with_name("aliases_words.sql").read_text())
        job.out.write(interim.WORD_SYNONYMS, db.sql("FROM word_synonyms").to_arrow_table())
        job.out.write(interim.NAME_WORDS, db.sql("FROM name_words").to_arrow_table())
        job.out.write(interim.POPULARITY, db.sql("FROM popular").to_arrow_table())
        if file and training:
            [(job.notes["table_strength"],)] = db.sql("SELECT getvariable('strength')").fetchall()
    job.out.share(base, *(table.file for table in interim.FROM_LINKS if table.file in base.files))
    save_index(job, entities, len(aliases))


def save_index(job: Job, entities: Artifact, alias_count: int) -> None:
    """Write the index of 3-grams for the aliases that a job has written, if they are many."""
    if alias_count >= MIN_ALIASES_TO_SAVE_INDEX:
        store = ArrowStore(
            {"entities": entities.file(t.ENTITIES), "aliases": job.out.path / t.ALIASES.file}
        )
        index = store.index_tables()
        for table in interim.INDEX:
            job.out.write(table, index[table.name])


def _words_of(aliases: pa.Table) -> pa.Table:
    """Return each normalised word of each alias, with that one's row as `name`, and its entity."""
    name, word, spellings = words_of_column(aliases["alias"])
    keys = pa.array(normalise(spellings), pa.string())
    return pa.table({"name": name, "entity": aliases["entity"].take(name), "word": keys.take(word)})


def _with_entities(rows: pa.Table, redirects: pa.Table) -> pa.Table:
    return with_columns(rows, entity=resolve(rows["title"], redirects))


def uses_in(training: list[Artifact], redirects: pa.Table) -> pa.Table:
    """Return the `alias_uses` of some corpora as they were read."""
    corpora = (resolved_corpus(corpus_in(artifact), redirects) for artifact in training)
    return pa.concat_tables([SCHEMA.empty_table(), *map(alias_uses, corpora)])


def _of_known_entities(
    job: Job, names: pa.Table, entities: Artifact, redirects: pa.Table, file: str
) -> pa.Table:
    """Reject the aliases of ids that the knowledge base lacks, and return the others."""
    targets = resolve(names["title"], redirects)
    is_known = pc.is_in(targets, entities.read(t.ENTITIES, "entity")["entity"].combine_chunks())
    job.out.write(interim.ALIAS_TARGETS, names, is_known=is_known)
    for row in names.filter(pc.invert(is_known)).to_pylist():
        reason = f"the knowledge base has no entity {row['title']!r}"
        job.rejects.append({"file": file, "line": row["line"], "reason": reason})
    return names.filter(is_known)
