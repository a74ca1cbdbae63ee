-- Each resample of the documents also draws a model's seeds again, with replacement.
-- A hash stands in for a random number, so that every query gives the same draws. Seven of its
-- hexadecimal digits fit into an INTEGER.
WITH seeds AS (
    SELECT run_id, model, dataset, metric, labels, resample, list(value ORDER BY seed) AS scores
    FROM bootstrap_metrics{history}
    GROUP BY ALL
),
draws AS (SELECT *, unnest(range(len(scores))) AS draw FROM seeds)
SELECT
    run_id, model, dataset, metric, labels, resample,
    avg(
        scores[1 + ('0x' || md5(concat_ws(' ', model, resample, draw))[:7])::INTEGER % len(scores)]
    ) AS value
FROM draws
GROUP BY ALL
