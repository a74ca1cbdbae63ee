-- An item's number is its id in `nodes` and `edges`, and a property's is its id in `relations`.
-- An item that was merged has the number of the one that took it in.
CREATE TEMP TABLE wanted AS
SELECT qid, coalesce(max(merged_into), qid[2:]::BIGINT) AS id
FROM qids LEFT JOIN (FROM items WHERE merged_into IS NOT NULL) ON id = qid[2:]::BIGINT
GROUP BY qid;

CREATE TEMP TABLE edges AS
SELECT DISTINCT head, relation, tail
FROM facts
WHERE head IN (SELECT id FROM wanted) {and_or} tail IN (SELECT id FROM wanted);

CREATE VIEW nodes AS
SELECT id, 'Q' || id AS name
FROM (
    SELECT unnest([head, tail]) AS id FROM edges
    UNION
    SELECT id FROM items SEMI JOIN wanted USING (id)
);

CREATE VIEW relations AS SELECT DISTINCT relation AS id, 'P' || relation AS name FROM edges;

CREATE VIEW described AS
WITH named AS (
    SELECT
        id, min(description) AS description,
        list_sort(list_distinct(flatten(list(list_append(aliases, label))))) AS aliases
    FROM items SEMI JOIN wanted USING (id)
    GROUP BY id
),
classes AS (
    SELECT head AS id, list_sort(list(DISTINCT 'Q' || tail)) AS types
    FROM facts
    WHERE relation = 31 AND head IN (SELECT id FROM wanted)  -- P31 is "instance of".
    GROUP BY head
)
SELECT qid, 'Q' || id AS current_qid, description, aliases, types
FROM wanted LEFT JOIN named USING (id) LEFT JOIN classes USING (id);
