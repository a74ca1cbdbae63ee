-- One model's right predictions beside another's mistakes, with the lowest seed of each.
WITH lowest_seeds AS (SELECT model, min(seed) AS seed FROM models GROUP BY model)
SELECT
    a.model AS right_model, b.model AS wrong_model, dataset, mention_id,
    replace(concat(b.before, '[', b.mention, ']', b.after), chr(10), ' ') AS context,
    a.gold, b.entity AS wrong_entity
FROM (FROM predictions SEMI JOIN lowest_seeds USING (model, seed)) a
JOIN (FROM mistakes SEMI JOIN lowest_seeds USING (model, seed)) b
    USING (dataset, mention_id, doc_id)
WHERE a.correct AND NOT b.is_plain_text AND a.gold IS NOT DISTINCT FROM b.gold
