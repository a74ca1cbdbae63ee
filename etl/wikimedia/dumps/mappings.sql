-- Follow the redirects in `listed`, and create the view `mappings`. A title that leads to no page
-- has no row.
SET preserve_insertion_order = false;
CREATE TEMP TABLE wiki_pages AS FROM listed;

-- Every page that each redirect passes through. One with an item of its own is not followed.
CREATE TEMP TABLE redirect_hops AS
WITH RECURSIVE hops AS (
    SELECT title, target, is_section, 1 AS depth FROM wiki_pages WHERE is_redirect AND qid IS NULL
    UNION ALL
    SELECT hops.title, next.target, hops.is_section OR next.is_section, depth + 1
    FROM hops JOIN wiki_pages next ON next.title = hops.target
    WHERE next.is_redirect AND depth < 10  -- No real chain is this long, and a loop must end.
)
FROM hops;

CREATE VIEW mappings AS
WITH redirected AS (
    SELECT hop.title, hop.is_section, page.title AS entity, page.qid, page.is_disambiguation
    FROM redirect_hops hop JOIN wiki_pages page ON page.title = hop.target
    WHERE NOT page.is_redirect
),
resolved AS (
    SELECT title, false AS is_section, title AS entity, qid, is_disambiguation
    FROM wiki_pages WHERE NOT is_redirect OR qid IS NOT NULL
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
FROM resolved;
