-- Each mean score with its 95% bootstrap interval, and its spread over seeds.
WITH over_seeds AS (
    SELECT run_id, model, dataset, metric, count(*) AS seeds, stddev_samp(value) AS seed_sd
    FROM seed_metrics{history}
    GROUP BY ALL
),
intervals AS (
    SELECT
        run_id, model, dataset, metric,
        quantile_cont(value, 0.025) AS low, quantile_cont(value, 0.975) AS high
    FROM resampled_metrics{history}
    GROUP BY ALL
)
SELECT run_id, model, dataset, metric, value, low, high, seeds, seed_sd
FROM metrics{history}
JOIN intervals USING (run_id, model, dataset, metric)
JOIN over_seeds USING (run_id, model, dataset, metric)
ORDER BY ALL
