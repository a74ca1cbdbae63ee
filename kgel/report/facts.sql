-- The rows of a report. `facts.py` makes the tables `this_run` and `these_stages`, which lists the
-- run's stages and those that it inherited. `page.html` reads each query's result by its name.

-- name: run
FROM runs SEMI JOIN this_run USING (run_id)

-- name: decisions
FROM promotions SEMI JOIN this_run USING (run_id)

-- name: scores
-- Each accuracy beside that of the run before, with the 95% interval of their paired difference.
WITH earlier AS (
    SELECT m.*, i.low, i.high
    FROM metrics_history m
    LEFT JOIN metric_intervals_history i USING (run_id, model, dataset, metric)
    ANTI JOIN this_run USING (run_id)
    QUALIFY row_number() OVER (PARTITION BY model, dataset, metric ORDER BY run_id DESC) = 1
),
paired AS (
    -- Rounded, so that equal scores differ by exactly 0.
    SELECT
        model, dataset, metric,
        quantile_cont(round(new.value - old.value, 12), 0.025) AS gain_low,
        quantile_cont(round(new.value - old.value, 12), 0.975) AS gain_high
    FROM resampled_metrics new
    JOIN (FROM resampled_metrics_history SEMI JOIN earlier USING (run_id, model)) old
        USING (model, dataset, metric, labels, resample)
    GROUP BY ALL
)
SELECT
    model, dataset, new.value, new.low, new.high, new.seeds, f1.value AS micro_f1,
    old.run_id AS old_run_id, old.value AS old_value, old.low AS old_low, old.high AS old_high,
    gain_low, gain_high
FROM metric_intervals new
LEFT JOIN earlier old USING (model, dataset, metric)
LEFT JOIN paired USING (model, dataset, metric)
JOIN (SELECT model, dataset, value FROM metrics WHERE metric = 'micro_f1') f1 USING (model, dataset)
WHERE metric = 'accuracy'
ORDER BY dataset, model <> 'prior', model

-- name: checks
FROM checks SEMI JOIN these_stages USING (run_id, stage) ORDER BY status = 'passed', status, stage

-- name: curves
FROM training_curves ORDER BY model, seed, epoch

-- name: embedding_curves
FROM embedding_curves ORDER BY embedding, epoch

-- name: funnel
-- How many names and triples are left after each step.
WITH in_graph AS (SELECT head AS node FROM triples UNION SELECT tail FROM triples)
SELECT step, unit, count FROM (VALUES
    (1, 'titles', 'names', (SELECT count(*) FROM mappings)),
    (2, 'entities, after redirects', 'names', (SELECT count(*) FROM entities)),
    (3, 'entities with a QID', 'names', (SELECT count(qid) FROM entities)),
    (4, 'entities in a triple', 'names', (
        SELECT count(*) FROM entities SEMI JOIN in_graph USING (node)
    )),
    (5, 'triples in the sources', 'triples', (
        SELECT max((notes ->> 'triples_read')::BIGINT)
        FROM stage_runs SEMI JOIN these_stages USING (run_id, stage)
    )),
    (6, 'triples kept', 'triples', (SELECT count(*) FROM triples))
) AS steps(place, step, unit, count)
WHERE count > 0
ORDER BY place

-- name: causes
-- How many mistakes each cause has, with each model's lowest seed.
SELECT model, dataset, list(cause) AS causes, list(count) AS counts
FROM (
    SELECT model, dataset, cause, count(*) AS count FROM mistakes
    WHERE (model, seed) IN (SELECT (model, min(seed)) FROM models GROUP BY model)
    GROUP BY ALL
)
GROUP BY model, dataset
ORDER BY dataset, model <> 'prior', model

-- name: mistakes
-- The five surest of each cause, as the page says.
FROM mistakes
WHERE (model, seed) IN (SELECT (model, min(seed)) FROM models GROUP BY model)
QUALIFY row_number() OVER (
    PARTITION BY model, dataset, cause ORDER BY confidence DESC, mention_id
) <= 5
ORDER BY model, dataset, cause, confidence DESC, mention_id

-- name: stages
FROM stage_runs SEMI JOIN this_run USING (run_id) ORDER BY started_at
