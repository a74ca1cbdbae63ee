-- The settings, source files, artifacts and scores that differ between two runs.
CREATE MACRO run_differences(old_run, new_run) AS TABLE
WITH RECURSIVE asked AS (SELECT old_run AS old_id, new_run AS new_id),
both_runs AS MATERIALIZED (
    SELECT coalesce(run_id, error('there is no run ' || asked_id)) AS run_id
    FROM (SELECT unnest([old_id, new_id]) AS asked_id FROM asked)
    LEFT JOIN runs ON run_id = asked_id
),
-- Each setting under its dotted name.
settings (run_id, item, value) AS (
    SELECT run_id, '', r.settings::JSON FROM runs r SEMI JOIN both_runs USING (run_id)
    UNION ALL
    SELECT run_id, ltrim(item || '.' || key, '.'), value -> ('/' || key)
    FROM (SELECT *, unnest(json_keys(value)) AS key FROM settings)
),
-- Promotion's stages are about the default model, which may be an earlier run's.
planned_lineage AS (
    FROM lineage ANTI JOIN (FROM stage_runs WHERE is_for_promotion) USING (run_id, stage)
),
items AS (
    SELECT run_id, 'setting' AS kind, item, value::VARCHAR AS value
    FROM settings WHERE json_type(value) <> 'OBJECT'
    UNION ALL
    SELECT run_id, 'source', file, sha256 FROM planned_lineage WHERE file IS NOT NULL
    UNION ALL
    SELECT run_id, 'artifact', upstream_stage, upstream_artifact FROM planned_lineage
    UNION ALL
    SELECT run_id, 'score', concat_ws(' ', model, dataset, metric), round(value, 6)::VARCHAR
    FROM metrics_history
),
compared AS (
    SELECT
        kind, item,
        string_agg(DISTINCT value, ' ' ORDER BY value) FILTER (run_id = old_id) AS before,
        string_agg(DISTINCT value, ' ' ORDER BY value) FILTER (run_id = new_id) AS after
    FROM items, asked
    WHERE run_id IN (old_id, new_id)
    GROUP BY kind, item
)
FROM compared
WHERE before IS DISTINCT FROM after
ORDER BY list_position(['setting', 'source', 'artifact', 'score'], kind), item
