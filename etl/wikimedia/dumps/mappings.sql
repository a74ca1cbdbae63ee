SET preserve_insertion_order = false;
CREATE TEMP TABLE own AS FROM listed;

-- Where each redirect ends up. A loop never does, and one with an item of its own need not.
CREATE TEMP TABLE arrivals AS
WITH RECURSIVE hops AS (
    SELECT title, target, is_section, 1 AS depth FROM own WHERE is_redirect AND qid IS NULL
    UNION ALL
    SELECT hops.title, next.target, hops.is_section OR next.is_section, depth + 1
    FROM hops JOIN own next ON next.title = hops.target
    WHERE next.is_redirect AND depth < 10
)
FROM hops;

CREATE VIEW mappings AS
WITH redirected AS (
    SELECT hop.title, hop.is_section, page.title AS entity, page.qid, page.is_disambiguation
    FROM arrivals hop JOIN own page ON page.title = hop.target
    WHERE NOT page.is_redirect
),
answers AS (
    SELECT title, false AS is_section, title AS entity, qid, is_disambiguation
    FROM own WHERE NOT is_redirect OR qid IS NOT NULL
    UNION ALL
    FROM redirected
)
SELECT
    title,
    qid,
    CASE
        WHEN is_section THEN 'section redirect'
        WHEN is_disambiguation THEN 'disambiguation'
        WHEN qid IS NULL THEN 'no item'
        WHEN entity <> title THEN 'redirected'
        ELSE 'mapped'
    END AS status,
    if(is_section, title, entity) AS entity
FROM answers;
