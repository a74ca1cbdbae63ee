-- The rows of a report. `facts.py` makes the tables `this_run`; `these_stages`, which lists the
-- run's stages and those that it inherited; and `first_seeds`, with each model's lowest seed.
-- `page.html` reads each query's result by its name.

-- name: run
FROM runs SEMI JOIN this_run USING (run_id)

-- name: decisions
FROM promotions SEMI JOIN this_run USING (run_id)

-- name: scores
-- Each score beside that of the run before, with the 95% interval of their paired difference.
-- `all_scores` has every metric of the same model and dataset.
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
    model, dataset, metric, new.value, new.low, new.high, new.seeds, all_scores,
    old.run_id AS old_run_id, old.value AS old_value, old.low AS old_low, old.high AS old_high,
    gain_low, gain_high
FROM metric_intervals new
LEFT JOIN earlier old USING (model, dataset, metric)
LEFT JOIN paired USING (model, dataset, metric)
JOIN (
    SELECT model, dataset, map(list(metric), list(value)) AS all_scores
    FROM metrics GROUP BY model, dataset
) USING (model, dataset)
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
SELECT is_plain_text, dataset, model, part, cause, count(*) AS count
FROM mistakes SEMI JOIN first_seeds USING (model, seed)
GROUP BY is_plain_text, dataset, model, part, cause
ORDER BY dataset, model <> 'prior', model

-- name: mistakes
-- The five surest of each cause, as the page says. What plain text adds is the mention's causes.
SELECT m.*, answer.name AS entity_name, labelled.name AS gold_name
FROM (FROM mistakes SEMI JOIN first_seeds USING (model, seed)) m
LEFT JOIN entities answer ON answer.entity = m.entity
LEFT JOIN entities labelled ON labelled.entity = m.gold
WHERE NOT is_plain_text OR part = 'mention'
QUALIFY row_number() OVER (
    PARTITION BY model, dataset, cause ORDER BY confidence DESC, mention_id, doc_id, before, mention
) <= 5
ORDER BY model, dataset, cause, confidence DESC, mention_id, doc_id, before, mention

-- name: texts
-- Three texts of each corpus, as the page says, with the marks of the model that was offered for
-- promotion, or else of the first. A hash chooses them, so they are typical and stay the same.
WITH shown_model AS (
    SELECT model, seed FROM first_seeds
    SEMI JOIN (FROM seed_metrics WHERE metric = 'end_to_end_recall') USING (model, seed)
    ORDER BY model IN (
        SELECT challenger FROM promotions SEMI JOIN this_run USING (run_id)
        WHERE challenger IS NOT NULL
    ) DESC, model = 'prior', model
    LIMIT 1
),
unfound AS (
    FROM plain_text_mistakes SEMI JOIN shown_model USING (model, seed) WHERE gold IS NOT NULL
),
-- A link has the first label that it overlaps and gets wrong. Such a label gets no mark of its own.
marks AS (
    SELECT
        l.model, l.dataset, l.doc_id, l.start_offset, l.end_offset, l.outcome, l.entity,
        u.gold, u.mention AS label
    FROM (FROM plain_text_links SEMI JOIN shown_model USING (model, seed)) l
    LEFT JOIN unfound u
        ON u.dataset = l.dataset AND u.doc_id = l.doc_id
        AND u.start_offset < l.end_offset AND l.start_offset < u.end_offset
    QUALIFY row_number() OVER (
        PARTITION BY l.dataset, l.doc_id, l.start_offset ORDER BY u.mention_id
    ) = 1
    UNION ALL BY NAME
    SELECT model, dataset, doc_id, start_offset, end_offset, 'missed' AS outcome, gold
    FROM unfound WHERE entity IS NULL
),
chosen AS (
    FROM (SELECT DISTINCT dataset, doc_id FROM marks)
    QUALIFY row_number() OVER (PARTITION BY dataset ORDER BY md5(doc_id)) <= 3
)
SELECT
    model, dataset, doc_id, text,
    list({
        start: start_offset, "end": end_offset, outcome: outcome, label: label,
        entity: coalesce(answer.name, m.entity), gold: coalesce(labelled.name, m.gold)
    } ORDER BY start_offset, outcome = 'missed', end_offset) AS marks
FROM marks m
JOIN chosen USING (dataset, doc_id)
JOIN documents USING (dataset, doc_id)
LEFT JOIN entities answer ON answer.entity = m.entity
LEFT JOIN entities labelled ON labelled.entity = m.gold
GROUP BY model, dataset, doc_id, text
ORDER BY dataset, doc_id

-- name: stages
FROM stage_runs SEMI JOIN this_run USING (run_id) ORDER BY started_at
