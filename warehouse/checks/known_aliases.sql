-- A few stale rows are only rejects. Over 5% point to ids that were spoilt, or to swapped columns.
SELECT title AS example FROM alias_targets
WHERE NOT is_known AND (SELECT avg((NOT is_known)::INT) FROM alias_targets) > 0.05
