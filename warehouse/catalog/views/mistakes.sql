-- Each mistake with its cause, and 80 characters of text on each side: a line's worth.
-- The text is that which the run evaluated, even if a later run has published another.
WITH corpora AS (
    SELECT DISTINCT i.run_id, i.input_run_id, corpus.dataset
    FROM stage_inputs i
    SEMI JOIN (FROM stage_runs WHERE stage_kind = 'evaluate') USING (run_id, stage)
    JOIN stage_runs corpus ON corpus.run_id = i.input_run_id AND corpus.stage = i.input_stage
),
with_spans_given AS (
    SELECT
        p.run_id, p.model, p.seed, p.dataset, p.mention_id, p.doc_id,
        CASE
            WHEN p.gold IS NULL AND p.entity IS NULL THEN 'wrong NIL type'
            WHEN p.gold IS NULL THEN 'should be NIL'
            WHEN s.entity IS NULL THEN 'no candidate'
            WHEN s.score IS NULL THEN 'cut in pre-ranking'
            WHEN p.entity IS NULL THEN 'answered NIL'
            ELSE 'outranked'
        END AS cause,
        p.gold, p.entity, p.confidence, m.start_offset, m.end_offset, m.mention
    FROM predictions{history} p
    LEFT JOIN candidate_scores{history} s
        ON s.run_id = p.run_id AND s.model = p.model AND s.seed = p.seed
        AND s.dataset = p.dataset AND s.mention_id = p.mention_id AND s.entity = p.gold
    LEFT JOIN corpora c ON c.run_id = p.run_id AND c.dataset = p.dataset
    LEFT JOIN mentions_history m
        ON m.run_id = c.input_run_id AND m.dataset = p.dataset AND m.mention_id = p.mention_id
    WHERE NOT p.correct
),
every_mistake AS (
    SELECT *, false AS is_plain_text FROM with_spans_given
    UNION ALL BY NAME
    SELECT *, true AS is_plain_text FROM plain_text_mistakes{history}
)
SELECT
    m.run_id, m.model, m.seed, m.dataset, m.mention_id, m.doc_id,
    m.cause, m.gold, m.entity, m.confidence,
    right(left(d.text, m.start_offset), 80) AS before,
    m.mention,
    substr(d.text, m.end_offset + 1, 80) AS after,
    m.is_plain_text,
    CASE
        WHEN m.cause IN ('missed', 'wrong span', 'spurious') THEN 'mention'
        WHEN m.cause IN ('no candidate', 'detected, no candidate') THEN 'candidates'
        ELSE 'ranking'
    END AS part,
    m.detected
FROM every_mistake m
LEFT JOIN corpora c ON c.run_id = m.run_id AND c.dataset = m.dataset
LEFT JOIN documents_history d
    ON d.run_id = c.input_run_id AND d.dataset = m.dataset AND d.doc_id = m.doc_id
