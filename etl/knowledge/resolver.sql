-- The node of every name that a graph may use. `preference` follows the list in resolver.py.
CREATE TEMP TABLE node_lookup AS
WITH is_keyed_by_qid AS (
    SELECT count_if(regexp_matches(name, '^Q[0-9]+$')) / count(*) > getvariable('min_qid_share')
    FROM (FROM nodes LIMIT getvariable('key_sample'))
),
titles AS (
    SELECT entity AS title, node, name IS NOT NULL AS is_id FROM entities
    UNION ALL
    SELECT title, node, name IS NOT NULL FROM redirects JOIN entities USING (entity)
),
spellings AS (
    SELECT qid AS name, node, 3 AS preference FROM entities WHERE qid IS NOT NULL
    UNION ALL
    SELECT
        unnest([title, replace(title, '_', ' '), lower(title[1]) || title[2:]]),
        node,
        unnest([2, 4, 5])
    FROM titles
    WHERE NOT is_id AND NOT (FROM is_keyed_by_qid)
    UNION ALL
    -- A vocabulary's ids may look like QIDs. Only another entity's own QID comes before them.
    SELECT title, node, if((FROM is_keyed_by_qid), 4, 2) FROM titles WHERE is_id
    UNION ALL
    -- Where most of a graph's names are like `q5` or `p5`, its reader has capitalised them.
    SELECT upper(title), node, 5 FROM titles WHERE is_id AND regexp_matches(title, '^[pq][0-9]+$')
)
SELECT name, arg_min(node, (preference, node)) AS node FROM spellings GROUP BY name;
