-- An artifact holds no times, so this one comes from the record of the stage that trained it.
SELECT m.*, (
    SELECT arg_max((notes ->> 'epoch_seconds')::DOUBLE, length(stage))
    FROM stage_runs s
    WHERE s.run_id = m.run_id AND s.model = m.model AND status = 'succeeded'
        AND stage IN ('train_' || m.model, 'train_' || m.model || '_seed' || m.seed)
) AS epoch_seconds
FROM ({rows}) m
