-- What the inbox's views begin with: every row for their history, and the latest for the present.
WITH
all_arrivals AS NOT MATERIALIZED ({arrivals}),
all_versions AS NOT MATERIALIZED ({versions}),
all_linkings AS NOT MATERIALIZED ({linkings}),
all_found_links AS NOT MATERIALIZED ({found_links}),
latest_linkings AS (
    SELECT l.* FROM all_linkings l JOIN all_versions USING (entry)
    QUALIFY row_number() OVER (
        PARTITION BY doc_id ORDER BY read_at DESC, entry DESC, linked_at DESC, linking DESC
    ) = 1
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
