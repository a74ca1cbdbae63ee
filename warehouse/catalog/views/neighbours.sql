-- The triples that a node is in, with the entity at the other end of each.
CREATE MACRO neighbours(name) AS TABLE
WITH asked AS (SELECT name AS asked_name),
centre AS MATERIALIZED (
    SELECT CASE
        WHEN asked_node IN (
            SELECT node FROM entities UNION ALL SELECT unnest([head, tail]) FROM triples
        ) THEN asked_node
        ELSE error('no one entity or node is called ' || asked_node)
    END AS centre_node
    FROM (SELECT node_of(asked_name) AS asked_node FROM asked)
),
around AS (
    SELECT 'out' AS direction, relation, tail AS node, source
    FROM triples JOIN centre ON head = centre_node
    UNION ALL
    SELECT 'in', relation, head, source
    FROM triples JOIN centre ON tail = centre_node
)
SELECT direction, relation, node, min(e.entity) AS entity, source
FROM around LEFT JOIN entities e USING (node)
GROUP BY ALL
ORDER BY direction DESC, relation, node, source
