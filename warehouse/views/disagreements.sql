WITH first_seeds AS (
    SELECT * FROM predictions
    WHERE (model, seed) IN (SELECT (model, min(seed)) FROM models GROUP BY model)
)
SELECT
    a.model AS right_model, b.model AS wrong_model, dataset, mention_id,
    replace(
        concat(
            right(left(d.text, m.start_offset), 80), '[', m.mention, ']',
            substr(d.text, m.end_offset + 1, 80)
        ),
        chr(10), ' '
    ) AS context,
    a.gold, b.entity AS wrong_entity
FROM first_seeds a
JOIN first_seeds b USING (dataset, mention_id, doc_id)
JOIN mentions m USING (dataset, mention_id, doc_id)
JOIN documents d USING (dataset, doc_id)
WHERE a.correct AND NOT b.correct
