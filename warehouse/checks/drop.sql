-- Compare the items of the last published run with those of the new one. A share is null if it
-- is over no items.
SELECT
    count(*) FILTER (o.good AND NOT n.good) AS lost,
    min(example) FILTER (o.good AND NOT n.good) AS lost_example,
    avg(o.good::INT) FILTER (n.good IS NOT NULL) AS old_share_of_common,
    avg(n.good::INT) FILTER (o.good IS NOT NULL) AS new_share_of_common,
    avg(o.good::INT) AS old_share_of_all,
    avg(n.good::INT) AS new_share_of_all
FROM ({old}) o FULL JOIN ({new}) n USING (example)
