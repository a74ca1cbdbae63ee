-- Each stage with itself, every stage upstream of it, and the source files that those read.
WITH RECURSIVE
successes AS (
    SELECT run_id, stage, model, artifact FROM stage_runs WHERE status = 'succeeded'
    QUALIFY row_number() OVER (PARTITION BY run_id, stage ORDER BY attempt DESC) = 1
),
upstream (run_id, stage, upstream_run_id, upstream_stage, upstream_artifact) AS (
    SELECT run_id, stage, run_id, stage, artifact FROM successes
    UNION
    SELECT u.run_id, u.stage, i.input_run_id, i.input_stage, i.artifact
    FROM upstream u
    JOIN stage_inputs i ON (i.run_id, i.stage) = (u.upstream_run_id, u.upstream_stage)
)
SELECT successes.*, u.upstream_run_id, u.upstream_stage, u.upstream_artifact, s.file, s.sha256
FROM successes
JOIN upstream u USING (run_id, stage)
LEFT JOIN sources s ON (s.run_id, s.stage) = (u.upstream_run_id, u.upstream_stage)
