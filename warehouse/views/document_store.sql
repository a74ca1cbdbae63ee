-- What the inbox's views begin with: every row for their history, and the latest for the present.
WITH
all_arrivals AS NOT MATERIALIZED ({arrivals}),
all_versions AS NOT MATERIALIZED ({versions}),
all_linkings AS NOT MATERIALIZED ({linkings}),
all_found_links AS NOT MATERIALIZED ({found_links}),
latest_linkings AS (
    FROM all_linkings
    WHERE linking IN (
        SELECT arg_max(linking, (read_at, entry, linked_at, linking))
        FROM all_linkings JOIN all_versions USING (entry)
        GROUP BY doc_id
    )
),
all_readings AS (
    SELECT
        *,
        row_number() OVER (ORDER BY read_at, file) AS arrival,
        arg_max(sha256, read_at) FILTER (documents > 0) OVER (PARTITION BY file ORDER BY read_at)
            AS version
    FROM all_arrivals
    WHERE is_change
),
latest_readings AS (
    FROM all_readings QUALIFY row_number() OVER (PARTITION BY file ORDER BY read_at DESC) = 1
)
