CREATE MACRO neighbours(name) AS TABLE
WITH asked AS (SELECT name AS asked_name),
own AS MATERIALIZED (
    SELECT CASE
        WHEN found IN (SELECT node FROM entities UNION ALL SELECT unnest([head, tail]) FROM triples)
        THEN found ELSE error('no one entity or node is called ' || found)
    END AS own_node
    FROM (SELECT node_of(asked_name) AS found FROM asked)
),
around AS (
    SELECT 'out' AS direction, relation, tail AS node, source FROM triples JOIN own ON head = own_node
    UNION ALL
    SELECT 'in', relation, head, source FROM triples JOIN own ON tail = own_node
)
SELECT direction, relation, node, min(e.entity) AS entity, source
FROM around LEFT JOIN entities e USING (node)
GROUP BY ALL
ORDER BY direction DESC, relation, node, source
