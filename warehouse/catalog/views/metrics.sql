-- The mean over seeds. Those of different runs are never averaged: their settings may differ.
SELECT run_id, model, dataset, metric, avg(value ORDER BY seed) AS value
FROM seed_metrics{history}
GROUP BY ALL
ORDER BY ALL
