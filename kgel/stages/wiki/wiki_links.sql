-- A title's hash decides its role, so that a page keeps it from one dump to the next.
CREATE TEMP TABLE roles AS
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
    WHEN role = 'disambiguation' OR row_number() OVER (PARTITION BY role ORDER BY draw, title)
        <= if(role = 'train', getvariable('most_training'), getvariable('most_held_out')) THEN role
    ELSE 'other'
END AS role
FROM drawn;

-- The links that lead to an entity, without the spaces around their anchors.
CREATE VIEW links AS
SELECT
    a.title, source.role, m.entity, trim(anchor) AS anchor,
    start_offset + length(anchor) - length(ltrim(anchor)) AS start_offset,
    end_offset - length(anchor) + length(rtrim(anchor)) AS end_offset
FROM anchors a
JOIN roles source USING (title)
JOIN mappings m ON m.title = a.target
SEMI JOIN (FROM roles WHERE role <> 'disambiguation') known ON known.title = m.entity
WHERE trim(anchor) <> '' AND length(anchor) <= 100;  -- A longer one is a sentence, not a name.
