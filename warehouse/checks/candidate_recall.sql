-- Each labelled mention. It is good if its entity is among its candidates.
SELECT concat(mention, ' in ', doc_id, ' at ', start_offset) AS example, count(entity) > 0 AS good
FROM {run}mentions m
LEFT JOIN {run}candidates c ON c.mention_id = m.mention_id AND c.entity = m.gold
WHERE gold IS NOT NULL
GROUP BY example
