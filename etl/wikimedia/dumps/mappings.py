"""From a wiki's list of pages to what the API would say of every title."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.knowledge.titles import capitalise
from etl.wikimedia.dumps.folder import sql_files
from etl.wikimedia.dumps.sql import read_rows
from etl.wikimedia.title_mapping import Answer, Mapper
from warehouse.sql import Connection, parquet, scratch

MEMORY = "400MB"
_COLUMNS = {
    "page": {
        "page_id": "int64",
        "page_namespace": "int32",
        "page_title": "string",
        "page_is_redirect": "int8",
    },
    "page_props": {"pp_page": "int64", "pp_propname": "string", "pp_value": "string"},
    "redirect": {
        "rd_from": "int64",
        "rd_namespace": "int32",
        "rd_title": "string",
        "rd_interwiki": "string",
        "rd_fragment": "binary",
    },
}
_PROPERTIES = pa.array([b"wikibase_item", b"disambiguation"])
_FROM_SQL = """
    -- The tables do not name the namespaces, so these get the names that every wiki knows.
    CREATE MACRO prefix(n) AS CASE n
        WHEN 0 THEN '' WHEN 4 THEN 'Project:' WHEN 10 THEN 'Template:' WHEN 12 THEN 'Help:'
        WHEN 14 THEN 'Category:' END;
    CREATE VIEW listed AS
    SELECT
        prefix(page_namespace) || page_title AS title,
        page_is_redirect > 0 AS is_redirect,
        if(rd_interwiki = '', prefix(rd_namespace) || rd_title, NULL) AS target,
        coalesce(octet_length(rd_fragment) > 0, false) AS is_section,
        item.pp_value AS qid,
        flag.pp_page IS NOT NULL AS is_disambiguation
    FROM page
    LEFT JOIN redirect ON rd_from = page_id
    LEFT JOIN (FROM page_props WHERE pp_propname = 'wikibase_item') item ON item.pp_page = page_id
    LEFT JOIN (FROM page_props WHERE pp_propname = 'disambiguation') flag ON flag.pp_page = page_id
    WHERE prefix(page_namespace) IS NOT NULL
"""
_FROM_XML = """
    -- A page disambiguates if it or its template sets the switch. English ones do so in Lua.
    CREATE MACRO spelt(name) AS replace(lower(trim(name)), ' ', '_');
    CREATE VIEW listed AS
    WITH switches AS (SELECT title FROM pages WHERE namespace = 10 AND has_switch),
    markers AS (
        SELECT spelt(title) FROM pages
        WHERE namespace = 10 AND (has_switch OR target IN (FROM switches))
    ),
    marked AS (
        SELECT title FROM (SELECT title, spelt(unnest(templates)) AS name FROM pages)
        WHERE name IN (FROM markers)
            OR regexp_full_match(name, 'dab|disamb(ig)?|(hn|geo)dis|([a-z_]+_)?disambiguation')
    )
    SELECT
        title, is_redirect, target, is_section, NULL::TEXT AS qid,
        has_switch OR title IN (FROM marked) AS is_disambiguation
    FROM pages WHERE namespace = 0
"""


def list_sql_pages(db: Connection, files: dict[str, Path], folder: Path, read_log: ReadLog) -> None:
    """Make the view `listed`. The tables pass through Parquet files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for table, path in files.items():
        schema, file = pa.schema(_COLUMNS[table]), folder / f"{table}.parquet"
        with pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer:
            for rows in read_rows(path, schema.names):
                read_log.count(path, len(rows))
                if table == "page_props":
                    rows = rows.filter(pc.is_in(rows["pp_propname"], _PROPERTIES))
                try:
                    writer.write_table(rows.select(schema.names).cast(schema))
                except pa.ArrowInvalid as error:
                    raise InputError(
                        f"{path}, before row {read_log.rows[str(path)]:,}: {error}"
                    ) from None
        db.execute(f"CREATE VIEW {table} AS FROM {parquet(file)}")
    db.execute(_FROM_SQL)


def list_xml_pages(db: Connection) -> None:
    """Make the view `listed` from the view `pages`. XML has no QIDs."""
    db.execute(_FROM_XML)


def map_listed(db: Connection) -> None:
    """Make the view `mappings`, with a row for every page in `listed`."""
    db.execute(Path(__file__).with_suffix(".sql").read_text())


def dump_mapper(dumps: Path, work: Path, language: str, read_log: ReadLog) -> Mapper:
    def answers(titles: Sequence[str]) -> Iterator[dict[str, Answer]]:
        if not (files := sql_files(dumps)):
            raise InputError(f"{dumps} has no dumps of the tables page, page_props and redirect")
        work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=work) as folder, scratch(Path(folder), MEMORY) as db:
            list_sql_pages(db, files, Path(folder), read_log)
            map_listed(db)
            spelt = {"asked": titles, "title": [capitalise(title, language) for title in titles]}
            db.register("asked", pa.table(spelt, pa.schema(dict.fromkeys(spelt, pa.string()))))
            query = """
                SELECT asked, coalesce(status, 'missing'), coalesce(entity, title), qid
                FROM asked LEFT JOIN mappings USING (title)
            """
            yield {title: Answer(*rest) for title, *rest in db.sql(query).fetchall()}

    return answers
