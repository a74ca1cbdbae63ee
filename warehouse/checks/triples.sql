-- The triples that have no entity of the knowledge base at either end.
SELECT concat_ws(' ', head, relation, tail) AS example
FROM triples ANTI JOIN entities h ON h.node = head ANTI JOIN entities t ON t.node = tail
