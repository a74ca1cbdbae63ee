-- The rows of the alias table that name no entity, if they are over 5% of it. A few stale rows are
-- only rejects, but so many point to ids that were spoilt, or to swapped columns.
SELECT title AS example FROM alias_targets
WHERE NOT is_known AND (SELECT avg((NOT is_known)::INT) FROM alias_targets) > 0.05
