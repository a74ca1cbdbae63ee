-- Each title. It is good if it has a QID.
SELECT title AS example, qid IS NOT NULL AS good FROM {run}mappings
