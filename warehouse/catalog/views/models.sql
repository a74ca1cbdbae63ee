-- An artifact holds no times, so this one comes from the record of the stage that trained it.
SELECT m.*, (
    SELECT arg_max((notes ->> 'epoch_seconds')::DOUBLE, attempt)
    FROM stage_runs s
    WHERE s.run_id = m.run_id AND s.model = m.model AND s.seed = m.seed
        AND stage_kind = 'train' AND status = 'succeeded'
) AS epoch_seconds
FROM ({rows}) m
