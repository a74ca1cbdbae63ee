SELECT title AS example, qid IS NOT NULL AS good FROM {run}mappings
