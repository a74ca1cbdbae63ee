-- A paired bootstrap: two models' scores on the same resamples of the same labels.
-- The gaps are rounded, so that equal scores differ by exactly 0.
WITH resamples AS (
    SELECT r.*, m.value AS mean, m.seeds
    FROM resampled_metrics r JOIN metric_intervals m USING (run_id, model, dataset, metric)
),
paired AS (
    SELECT
        a.run_id, b.run_id AS baseline_run_id, a.model, b.model AS baseline, dataset, metric,
        a.mean - b.mean AS gain, least(a.seeds, b.seeds) AS seeds,
        round(a.value - b.value, 12) AS gap
    FROM resamples a JOIN resamples b USING (dataset, metric, labels, resample)
    WHERE a.model <> b.model
)
SELECT
    model, baseline, dataset, metric, gain,
    quantile_cont(gap, 0.025) AS low,
    quantile_cont(gap, 0.975) AS high,
    -- Twice the share of gaps on the rarer side of 0. With the added 1 it is never 0.
    least(2 * (1 + least(count_if(gap <= 0), count_if(gap >= 0))) / (1 + count(*)), 1) AS p_value,
    seeds
FROM paired
GROUP BY run_id, baseline_run_id, model, baseline, dataset, metric, gain, seeds
ORDER BY ALL
