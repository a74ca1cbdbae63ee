-- The L1 or L2 distance between two vectors.
CREATE MACRO transe_distance(a, b, norm) AS
CASE norm
    WHEN 2 THEN list_distance(a, b)
    ELSE list_sum([abs(pair[1] - pair[2]) FOR pair IN list_zip(a, b)])
END;

-- The graph's node for an entity's id, or for a name that just one entity has, or else the text.
CREATE MACRO node_of(wanted) AS
coalesce(
    (SELECT min(node) FROM entities WHERE entity IN (wanted, replace(wanted, ' ', '_'))),
    (SELECT min(node) FROM entities e WHERE e.name = wanted HAVING count(*) = 1),
    wanted
);
