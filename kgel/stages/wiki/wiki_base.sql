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

CREATE VIEW link_counts AS
SELECT
    roles.title AS entity, count(DISTINCT links.title) AS pages,
    if(roles.role = 'missing', getvariable('missing_page_links'), 0) AS needed
FROM roles LEFT JOIN (FROM links WHERE role IN ('train', 'other')) links ON entity = roles.title
WHERE roles.role <> 'disambiguation'
GROUP BY ALL;

-- The ways in which a text may cut a proper name short, whether or not any link does so. A link
-- counts for the forms of its anchor and of its target's title. Training pages have no say.
CREATE MACRO initials(name) AS regexp_replace(name, '(\p{Lu})\S*\s*|\S+\s*', '\1', 'g');
CREATE MACRO ends_of(words, size) AS if(
    len(words) > size, [array_to_string(words[:size], ' '), array_to_string(words[-size:], ' ')], []
);
CREATE MACRO forms_of(name) AS if(
    contains(name, ' '),
    ends_of(split(name, ' '), 1) || ends_of(split(name, ' '), 2) || [initials(name)],
    []
);
CREATE VIEW forms AS
WITH uses AS (
    SELECT anchor, entity, count(DISTINCT title) AS weight FROM links WHERE role = 'other'
    GROUP BY ALL
),
shortened AS (
    SELECT
        unnest(list_distinct(forms_of(anchor) || forms_of(short_name(entity)))) AS form,
        entity, weight
    FROM uses
)
SELECT form, entity, sum(weight) AS weight FROM shortened
WHERE regexp_matches(form, '^[\p{Lu}\p{Lo}].')  -- A capital, or a letter of a script with none.
GROUP BY ALL;
