-- A use in a training corpus counts once, shared among its candidates if the corpus lists them.
-- A name or a record's alias counts half as much, and a name without its qualifier half again.
WITH titles AS (
    SELECT entity AS title, coalesce(name, replace(entity, '_', ' ')) AS name FROM entities
    UNION ALL
    SELECT title, replace(title, '_', ' ') FROM redirects
    WHERE title <> replace(entity, ' ', '_')
),
counts AS (
    SELECT alias, title, count FROM uses
    UNION ALL
    SELECT name, title, 0.5 FROM titles
    UNION ALL
    SELECT unqualified(name) AS short, title, 0.25
    FROM titles
    WHERE short <> name
)
SELECT alias, title, NULL::DOUBLE AS prior, sum(count ORDER BY count) AS count
FROM counts
GROUP BY ALL
