-- Merge the records whose titles lead to one entity. Its own record is preferred to a redirect's.
-- The descriptions are most of the bytes, so each is only named, by the title `described_as`.
WITH merged AS (
    SELECT
        entity,
        coalesce(
            -- A section redirect is an entity of its own, so it does not take its article's QID.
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
with_wikidata AS (
    SELECT
        entity, coalesce(current_qid, qid) AS qid, described_as, name,
        list_sort(list_distinct(list_concat(merged.types, d.types))) AS types,
        d.description AS wikidata_description
    FROM merged LEFT JOIN described d USING (qid)
)
SELECT *, CASE
    WHEN qid IS NOT NULL THEN qid
    -- A title that is spelt like a QID must not become that item's node.
    WHEN regexp_matches(entity, '^Q[0-9]+$') THEN ':' || entity
    ELSE entity
END AS node
FROM with_wikidata
ORDER BY entity
