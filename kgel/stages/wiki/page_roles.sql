-- A title's hash decides its role, so that a page keeps it from one dump to the next.
CREATE TEMP TABLE page_roles AS
WITH articles AS (
    SELECT title, status, md5_number(title) / 2 ** 128 AS draw  -- From 0 to 1.
    FROM pages JOIN mappings USING (title)
    WHERE namespace = 0 AND NOT is_redirect AND entity = title
),
drawn AS (
    SELECT title, draw, CASE
        WHEN status = 'disambiguation' THEN status
        WHEN draw < getvariable('held_out') THEN 'test'
        WHEN draw < 2 * getvariable('held_out') THEN 'validation'
        ELSE 'train'
    END AS role
    FROM articles
)
SELECT title, CASE
    WHEN role = 'disambiguation' THEN role
    WHEN role <> 'train' AND row_number() OVER by_draw <= getvariable('most_held_out') THEN role
    WHEN role = 'train' AND row_number() OVER by_draw <= least(
        getvariable('most_training'),
        ceil(getvariable('training_share') * count(*) OVER (PARTITION BY role))
    ) THEN role
    ELSE 'other'
END AS role
FROM drawn
WINDOW by_draw AS (PARTITION BY role ORDER BY draw, title);

-- Each link with where it leads, without the spaces around its anchor.
CREATE VIEW all_links AS
SELECT
    a.title, source.role, coalesce(m.entity, a.target) AS entity, trim(anchor) AS anchor,
    start_offset + length(anchor) - length(ltrim(anchor)) AS start_offset,
    end_offset - length(anchor) + length(rtrim(anchor)) AS end_offset
FROM anchors a
JOIN page_roles source USING (title)
LEFT JOIN mappings m ON m.title = a.target
WHERE trim(anchor) <> '' AND length(anchor) <= 100  -- A longer one is a sentence, not a name.
    -- A training page counts only as far as its corpus goes, so that all its links can be taken out.
    AND (source.role <> 'train' OR a.end_offset <= getvariable('corpus_characters'));

-- An article that a partial dump lacks is known by the links to it. Held-out pages have no say.
CREATE TEMP TABLE roles AS
FROM page_roles
UNION ALL
SELECT entity, 'missing' FROM all_links
WHERE role IN ('train', 'other') AND entity NOT IN (SELECT title FROM page_roles)
    AND entity NOT IN (SELECT title FROM mappings WHERE status = 'disambiguation')
GROUP BY entity
HAVING count(DISTINCT title) >= nullif(getvariable('missing_page_links'), 0);

CREATE VIEW links AS
FROM all_links WHERE entity IN (SELECT title FROM roles WHERE role <> 'disambiguation');
