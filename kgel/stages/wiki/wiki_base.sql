CREATE VIEW records AS
SELECT
    title, NULL AS qid, NULL AS name, [] AS types, [] AS aliases,
    [] AS alt_ids, [] AS parents, NULL AS popularity,
    -- The first line of 25 characters or more, since a shorter one is a heading or a leftover.
    -- 600 characters hold its opening sentences, and bound the table's size.
    if(role IN ('train', 'other'), nullif(regexp_extract(text, '[^\n]{25,}')[:600], ''), NULL)
        AS description
FROM roles LEFT JOIN (FROM pages WHERE namespace = 0) USING (title)
WHERE role <> 'disambiguation';

-- A link counts once for each page. A title, a redirect or a line of a disambiguation page counts half.
CREATE MACRO with_spaces(title) AS replace(title, '_', ' ');
CREATE MACRO short_name(title) AS unqualified(with_spaces(title));
CREATE VIEW names AS
WITH uses AS (
    SELECT anchor AS alias, entity, count(DISTINCT title) AS count
    FROM links WHERE role IN ('train', 'other') GROUP BY ALL
    UNION ALL
    SELECT unnest(list_distinct([with_spaces(title), short_name(title)])), entity, 0.5
    FROM (SELECT title, entity FROM mappings UNION SELECT title, title FROM roles)
    WHERE entity IN (SELECT title FROM roles WHERE role <> 'disambiguation')
    UNION ALL
    SELECT DISTINCT short_name(title), entity, 0.5
    FROM links WHERE role = 'disambiguation' AND contains(lower(anchor), lower(short_name(title)))
)
SELECT alias, entity AS title, NULL AS prior, sum(count) AS count, NULL AS line
FROM uses GROUP BY alias, entity;
