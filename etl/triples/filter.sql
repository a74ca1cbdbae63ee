-- A source is keyed by QID or by title, so the title "Q10" is never taken for the item Q10.
CREATE TEMP TABLE lookup AS
WITH keyed AS (
    SELECT avg(regexp_matches(name, '^Q[0-9]+$')::INTEGER) > 0.9 AS by_qid
    FROM (FROM nodes LIMIT 1000)
),
titles AS (
    SELECT entity AS name, node FROM entities
    UNION ALL
    SELECT title, node FROM redirects JOIN entities USING (entity)
),
spellings AS (
    SELECT qid AS name, node, 0 AS choice FROM entities WHERE qid IS NOT NULL
    UNION ALL
    SELECT
        unnest([name, replace(name, '_', ' '), lower(name[1]) || name[2:]]), node,
        unnest([-1, 1, 2])
    FROM titles
    WHERE NOT (FROM keyed)
)
SELECT name, arg_min(node, (choice, node)) AS node FROM spellings GROUP BY name;

CREATE TEMP TABLE wanted AS
SELECT id, node FROM nodes JOIN lookup USING (name);

CREATE TEMP TABLE near AS
FROM edges
WHERE head IN (SELECT id FROM wanted) {joined_by} tail IN (SELECT id FROM wanted);

CREATE TEMP TABLE outside AS
SELECT DISTINCT id FROM (SELECT unnest([head, tail]) AS id FROM near) ANTI JOIN wanted USING (id);

CREATE TEMP TABLE named AS
FROM wanted UNION ALL SELECT id, name FROM nodes SEMI JOIN outside USING (id);

CREATE TEMP TABLE kept AS
SELECT DISTINCT h.node AS head, r.name AS relation, t.node AS tail
FROM near
JOIN named h ON h.id = near.head
JOIN named t ON t.id = near.tail
JOIN relations r ON r.id = near.relation;
