-- The nodes nearest to head + relation, with TransE's score: gamma minus that distance.
CREATE MACRO likely_tails(name, relation_name, k := 10, vectors := 'transe') AS TABLE
-- The arguments are bound first, where no column of ours can capture a caller's of the same name.
WITH asked AS (
    SELECT name AS asked_name, relation_name AS asked_relation, vectors AS asked_vectors
),
translated AS (
    SELECT
        embedding, relation, v.node, e.norm, e.gamma,
        [v.vector[i] + r.vector[i] FOR i IN range(1, len(v.vector) + 1)] AS vector
    FROM asked
    CROSS JOIN (
        node_vectors v JOIN relation_vectors r USING (embedding) JOIN embeddings e USING (embedding)
    )
    WHERE embedding = asked_vectors AND v.node = node_of(asked_name) AND relation = asked_relation
),
best AS (
    SELECT
        m.node AS head, m.relation, v.node,
        m.gamma - transe_distance(m.vector, v.vector, m.norm) AS score
    FROM translated m JOIN node_vectors v USING (embedding)
    ORDER BY score DESC, v.node
    LIMIT k
)
SELECT
    node,
    (SELECT min(entity) FROM entities e WHERE e.node = b.node) AS entity,
    score,
    (head, relation, node) IN (SELECT (t.head, t.relation, t.tail) FROM triples t) AS known
FROM best b
ORDER BY score DESC, node
