WITH RECURSIVE
done AS (
    SELECT run_id, stage, model, artifact FROM stage_runs WHERE status = 'succeeded'
    QUALIFY row_number() OVER (PARTITION BY run_id, stage ORDER BY attempt DESC) = 1
),
behind (run_id, stage, upstream_run_id, upstream_stage, upstream_artifact) AS (
    SELECT run_id, stage, run_id, stage, artifact FROM done
    UNION
    SELECT b.run_id, b.stage, i.input_run_id, i.input_stage, i.artifact
    FROM behind b
    JOIN stage_inputs i ON (i.run_id, i.stage) = (b.upstream_run_id, b.upstream_stage)
)
SELECT d.*, b.upstream_run_id, b.upstream_stage, b.upstream_artifact, s.file, s.sha256
FROM done d
JOIN behind b USING (run_id, stage)
LEFT JOIN sources s ON (s.run_id, s.stage) = (b.upstream_run_id, b.upstream_stage)
