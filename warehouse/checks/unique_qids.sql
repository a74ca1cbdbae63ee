-- The QIDs that several entities have.
SELECT concat(qid, ': ', min(entity), ' and ', max(entity)) AS example
FROM entities WHERE qid IS NOT NULL
GROUP BY qid HAVING min(entity) <> max(entity)
