-- The nodes whose TransE vectors are nearest to one node's.
CREATE MACRO nearest_entities(name, k := 10, vectors := 'transe') AS TABLE
WITH asked AS (SELECT name AS asked_name, vectors AS asked_vectors),
start AS (
    SELECT v.embedding, v.node, v.vector, e.norm
    FROM asked CROSS JOIN (node_vectors v JOIN embeddings e USING (embedding))
    WHERE embedding = asked_vectors AND v.node = node_of(asked_name)
),
nearest AS (
    SELECT v.node, transe_distance(s.vector, v.vector, s.norm) AS distance
    FROM start s JOIN node_vectors v ON v.embedding = s.embedding AND v.node <> s.node
    ORDER BY distance, v.node
    LIMIT k
)
SELECT node, (SELECT min(entity) FROM entities e WHERE e.node = n.node) AS entity, distance
FROM nearest n
ORDER BY distance, node
