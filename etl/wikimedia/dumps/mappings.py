"""Map every title of a wiki from its dumps, as its API would.

Either kind of dump gives the view `listed`, with a row for each page. mappings.sql follows the
redirects in it.
"""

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
from etl.wikimedia.title_mapping import Mapper, TitleMapping
from warehouse.sql import Connection, parquet, scratch

MEMORY_LIMIT = "400MB"
"""DuckDB spills past this, so that the memory does not grow with the wiki."""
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
"""The columns that are read from each SQL dump, with their Arrow types."""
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
    -- A page disambiguates if it or its template sets the switch. The English templates set it
    -- from Lua, where it cannot be seen, so they are known by their names.
    -- Namespace 0 holds the articles, and 10 the templates.
    CREATE MACRO template_key(name) AS replace(lower(trim(name)), ' ', '_');
    CREATE VIEW listed AS
    WITH switches AS (SELECT title FROM pages WHERE namespace = 10 AND has_switch),
    markers AS (
        SELECT template_key(title) FROM pages
        WHERE namespace = 10 AND (has_switch OR target IN (FROM switches))
    ),
    marked AS (
        SELECT title FROM (SELECT title, template_key(unnest(templates)) AS name FROM pages)
        WHERE name IN (FROM markers)
            OR regexp_full_match(name, 'dab|disamb(ig)?|(hn|geo)dis|([a-z_]+_)?disambiguation')
    )
    SELECT
        title, is_redirect, target, is_section, NULL::TEXT AS qid,
        has_switch OR title IN (FROM marked) AS is_disambiguation
    FROM pages WHERE namespace = 0
"""
_LOOK_UP = """
    SELECT asked, coalesce(status, 'missing'), coalesce(entity, title), qid
    FROM asked LEFT JOIN mappings USING (title)
"""


def map_sql_dumps(db: Connection, files: dict[str, Path], folder: Path, read_log: ReadLog) -> None:
    """Create the view `mappings` from SQL dumps, which pass through Parquet files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for table, dump in files.items():
        file = folder / f"{table}.parquet"
        _convert_to_parquet(table, dump, file, read_log)
        db.execute(f"CREATE VIEW {table} AS FROM {parquet(file)}")
    db.execute(_FROM_SQL)
    _follow_redirects(db)


def map_xml_pages(db: Connection) -> None:
    """Create the view `mappings` from the view `pages` of an XML dump, which has no QIDs."""
    db.execute(_FROM_XML)
    _follow_redirects(db)


def dump_mapper(dumps: Path, work: Path, language: str, read_log: ReadLog) -> Mapper:
    """Return a `Mapper` that reads the SQL dumps in `dumps`, with temporary files under `work`."""

    def mapper(titles: Sequence[str]) -> Iterator[dict[str, TitleMapping]]:
        files = sql_files(dumps)
        if not files:
            raise InputError(f"{dumps} has no dumps of the tables page, page_props and redirect")
        work.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=work) as folder,
            scratch(Path(folder), MEMORY_LIMIT) as db,
        ):
            map_sql_dumps(db, files, Path(folder), read_log)
            yield _look_up(db, titles, language)

    return mapper


def _convert_to_parquet(table: str, dump: Path, file: Path, read_log: ReadLog) -> None:
    schema = pa.schema(_COLUMNS[table])
    with pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer:
        for rows in read_rows(dump, schema.names):
            read_log.count(dump, len(rows))
            if table == "page_props":
                # The values of other properties need not be UTF-8.
                rows = rows.filter(pc.is_in(rows["pp_propname"], _PROPERTIES))
            try:
                writer.write_table(rows.select(schema.names).cast(schema))
            except pa.ArrowInvalid as error:
                place = f"{dump}, before row {read_log.rows[str(dump)]:,}"
                raise InputError(f"{place}: {error}") from None


def _follow_redirects(db: Connection) -> None:
    """Create the view `mappings` from the view `listed`."""
    db.execute(Path(__file__).with_suffix(".sql").read_text())


def _look_up(db: Connection, titles: Sequence[str], language: str) -> dict[str, TitleMapping]:
    """Return the mappings of `titles` from the view `mappings`."""
    capitalised = [capitalise(title, language) for title in titles]
    columns = {"asked": pa.array(titles, pa.string()), "title": pa.array(capitalised, pa.string())}
    db.register("asked", pa.table(columns))
    rows = db.sql(_LOOK_UP).fetchall()
    return {title: TitleMapping(status, entity, qid) for title, status, entity, qid in rows}
