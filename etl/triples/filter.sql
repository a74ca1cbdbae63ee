-- The graph's nodes that are entities, with the names that the knowledge base gives them.
CREATE TEMP TABLE inside AS
SELECT id, node FROM spelt_nodes JOIN node_lookup USING (name);

CREATE TEMP TABLE kept_edges AS
FROM edges
WHERE head IN (SELECT id FROM inside) {and_or} tail IN (SELECT id FROM inside);

-- The other ends of those edges, which keep the graph's names.
CREATE TEMP TABLE outside AS
SELECT DISTINCT id
FROM (SELECT unnest([head, tail]) AS id FROM kept_edges) ANTI JOIN inside USING (id);

CREATE TEMP TABLE named AS
FROM inside UNION ALL SELECT id, name FROM spelt_nodes SEMI JOIN outside USING (id);

CREATE TEMP TABLE kept_triples AS
SELECT DISTINCT h.node AS head, r.name AS relation, t.node AS tail
FROM kept_edges
JOIN named h ON h.id = kept_edges.head
JOIN named t ON t.id = kept_edges.tail
JOIN relations r ON r.id = kept_edges.relation;
