"""The one resolver: from titles as sources spell them, to entities."""

import pyarrow as pa
import pyarrow.compute as pc

from warehouse.sql import Connection


def resolve(titles: pa.Array | pa.ChunkedArray, redirects: pa.Table) -> pa.ChunkedArray:
    """A title that `redirects` does not list is its own entity."""
    found = pc.index_in(titles, redirects["title"].combine_chunks())
    return pc.coalesce(redirects["entity"].take(found), titles)


def resolved(table: pa.Table, column: str, redirects: pa.Table) -> pa.Table:
    """The table with an `entity` column for the titles in `column`."""
    entity = resolve(table[column], redirects)
    return table.drop_columns(set(table.column_names) & {"entity"}).append_column("entity", entity)


def entities(db: Connection, mappings: pa.Table, people: pa.Table, described: pa.Table) -> pa.Table:
    """Merge the `records` that lead to one entity. Its own record is preferred to a redirect's.

    A section redirect is an entity of its own, so it does not take its article's QID. The
    descriptions are most of the bytes, so each is only named, by the title `described_as`.
    """
    db.register("mappings", mappings)
    db.register("people", people)
    db.register("described", described)
    return db.sql("""
        WITH merged AS (
            SELECT
                entity,
                coalesce(
                    min(m.qid) FILTER (status <> 'section redirect'),
                    arg_min(r.qid, (title <> entity, title))
                ) AS qid,
                arg_min(title, (title <> entity, title)) FILTER (is_described) AS described_as,
                arg_min(name, (title <> entity, title)) AS name,
                list_sort(list_distinct(flatten(list(list_append(types, p.type))))) AS types
            FROM mappings m
            LEFT JOIN (
                SELECT * EXCLUDE description, description IS NOT NULL AS is_described FROM records
            ) r USING (title)
            LEFT JOIN (SELECT title, 'PER' AS type FROM people) p USING (title)
            GROUP BY entity
        ),
        enriched AS (
            SELECT
                entity, coalesce(current_qid, qid) AS qid, described_as, name,
                list_sort(list_distinct(list_concat(merged.types, d.types))) AS types,
                d.description AS in_wikidata
            FROM merged LEFT JOIN described d USING (qid)
        )
        SELECT *, CASE
            WHEN qid IS NOT NULL THEN qid
            WHEN regexp_matches(entity, '^Q[0-9]+$') THEN ':' || entity  -- Not that item.
            ELSE entity
        END AS node
        FROM enriched
        ORDER BY entity
    """).to_arrow_table()


def aliases(db: Connection, names: pa.Table) -> pa.Table:
    """Priors as given, or else from counts, or else equal. Merged titles add up."""
    db.register("names", names)
    return db.sql("""
        WITH merged AS (
            SELECT
                alias, entity,
                sum(prior ORDER BY prior) AS prior, sum(count ORDER BY count) AS count
            FROM (SELECT DISTINCT * FROM names WHERE prior IS NOT NULL
                  UNION ALL SELECT * FROM names WHERE prior IS NULL)
            GROUP BY ALL
        )
        SELECT alias, entity, least(1, coalesce(
            prior,
            round(count / nullif(sum(count) OVER (PARTITION BY alias), 0), 9),
            1 / count(*) OVER (PARTITION BY alias)
        )) AS prior
        FROM merged
    """).to_arrow_table()
