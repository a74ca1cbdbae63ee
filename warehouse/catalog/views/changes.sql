-- The current entities, mappings and triples, against the last published ones that differed.
WITH published AS (
    SELECT stage, run_id, artifact, published_at, is_current FROM publications
    SEMI JOIN (FROM runs WHERE NOT is_experiment) USING (run_id)
    WHERE stage IN ('entities', 'mappings', 'triples')
),
pairs AS (
    SELECT stage, new.run_id AS new_run_id, arg_max(old.run_id, old.published_at) AS old_run_id
    FROM published new JOIN published old USING (stage)
    WHERE new.is_current AND old.artifact <> new.artifact AND old.published_at < new.published_at
    GROUP BY ALL
),
rows AS NOT MATERIALIZED (
    SELECT 'entities' AS stage, run_id, entity AS item, concat_ws(': ', qid, description) AS value
    FROM entities_history
    UNION ALL
    SELECT 'mappings', run_id, title, concat_ws(' ', status, entity, qid) FROM mappings_history
    UNION ALL
    SELECT 'triples', run_id, concat_ws(' ', head, relation, tail, '(' || source || ')'), ''
    FROM triples_history
),
compared AS (
    SELECT
        stage, item, old_run_id, new_run_id,
        min(value) FILTER (run_id = old_run_id) AS before,
        min(value) FILTER (run_id = new_run_id) AS after
    FROM rows JOIN pairs USING (stage)
    WHERE run_id IN (old_run_id, new_run_id)
    GROUP BY ALL
)
SELECT
    stage AS kind,
    CASE
        WHEN before IS NULL THEN 'added'
        WHEN after IS NULL THEN 'removed'
        ELSE 'changed'
    END AS change,
    item, nullif(before, '') AS before, nullif(after, '') AS after, old_run_id, new_run_id
FROM compared
WHERE before IS DISTINCT FROM after
