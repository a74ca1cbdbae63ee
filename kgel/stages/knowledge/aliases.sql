-- A wiki's entities have theirs in `link_counts`, from which a training page can be taken out.
CREATE TEMP TABLE popular AS
WITH recorded AS (
    SELECT entity, max(popularity) AS popularity FROM resolved_records
    WHERE popularity IS NOT NULL GROUP BY entity
)
FROM recorded
UNION ALL
SELECT entity, max(count) FROM given
WHERE count IS NOT NULL AND NOT getvariable('is_wiki') AND NOT EXISTS (FROM recorded)
GROUP BY entity;

-- How much likelier than its namesakes an entity is. One with no popularity is as the least popular.
CREATE VIEW appeal AS
WITH least_popular AS (
    SELECT coalesce(min(popularity) FILTER (popularity > 0), 1) AS floor FROM popular
)
SELECT entity, greatest(popularity, floor) AS appeal
FROM entities LEFT JOIN popular USING (entity), least_popular;

CREATE TEMP TABLE synonyms AS
SELECT unnest(aliases) AS alias, entity FROM resolved_records
UNION
SELECT unnest(aliases), entity FROM entities JOIN described ON entities.qid = current_qid;

-- An index has "Leukemia, Myeloid" for what a text calls "Myeloid Leukemia". If a vocabulary lists
-- a fifth of its names with commas in both orders, that is its custom, and the rest get theirs too.
CREATE TEMP TABLE uninverted AS
WITH listed AS (
    FROM synonyms UNION SELECT name, entity FROM entities WHERE name IS NOT NULL
),
turned AS (
    SELECT DISTINCT array_to_string(list_reverse(string_split(alias, ', ')), ' ') AS alias, entity
    FROM listed WHERE contains(alias, ', ')
),
judged AS (SELECT *, lower(alias) IN (SELECT lower(alias) FROM listed) AS is_listed FROM turned)
SELECT alias, entity FROM judged
WHERE NOT is_listed AND (SELECT avg(is_listed::INTEGER) FROM judged) >= 0.2;

-- The aliases that the knowledge base has with no table and no labels: its names and its synonyms.
-- Each weighs half a label. An uninverted name and a title without its qualifier weigh half again.
CREATE TEMP TABLE own AS
WITH titles AS (
    SELECT entity, replace(entity, '_', ' ') AS name FROM entities WHERE name IS NULL
    UNION ALL
    SELECT entity, replace(title, '_', ' ') FROM redirects
    WHERE title <> replace(entity, ' ', '_') AND entity NOT IN (
        SELECT entity FROM entities WHERE name IS NOT NULL
    )
),
names AS (
    SELECT name AS alias, entity, 0.5::DOUBLE AS weight FROM entities WHERE name IS NOT NULL
    UNION ALL
    SELECT name, entity, 0.5 FROM titles
    UNION ALL
    SELECT unqualified(name) AS short, entity, 0.25 FROM titles WHERE short <> name
),
merged AS (
    SELECT alias, entity, sum(weight) AS weight
    FROM (
        SELECT alias, entity, 0.5 AS weight FROM synonyms
        UNION ALL
        SELECT alias, entity, 0.25 FROM uninverted
        UNION ALL
        -- Beside a table, a name needs a row only to be weighed against others.
        FROM names WHERE NOT EXISTS (FROM given) OR alias IN (
            SELECT alias FROM synonyms UNION SELECT alias FROM uses
        ) OR EXISTS (FROM resolved_records WHERE popularity IS NOT NULL)
    )
    ANTI JOIN given USING (alias)
    GROUP BY ALL
)
-- Popularity shares out an alias's weight, and adds none.
SELECT
    alias, entity,
    weight * appeal * (sum(weight) OVER alike / sum(weight * appeal) OVER alike) AS weight
FROM merged JOIN appeal USING (entity)
WINDOW alike AS (PARTITION BY alias);

-- The given table. Titles that lead to one entity add up, in an order that is reproducible.
-- A prior is as given, or else from the counts, or else from its entities' popularity.
CREATE TEMP TABLE tabled AS
WITH merged AS (
    SELECT alias, entity, sum(prior ORDER BY prior) AS prior, sum(count ORDER BY count) AS count
    FROM (SELECT DISTINCT * FROM given WHERE prior IS NOT NULL
          UNION ALL SELECT * FROM given WHERE prior IS NULL)
    GROUP BY ALL
)
SELECT alias, entity, sum(count) OVER alike AS total, least(1, coalesce(
    prior, count / nullif(total, 0), appeal / sum(appeal) OVER alike
)) AS prior
FROM merged JOIN appeal USING (entity)
WINDOW alike AS (PARTITION BY alias);

-- A table's numbers may be links, populations or guesses, so its priors are a Dirichlet prior for
-- the labels. It is worth the number of labels that best predicts each fold's from the others'.
SET VARIABLE strength = (
    WITH in_fold AS (
        SELECT fold, alias, entity, sum(weight ORDER BY weight) AS weight
        FROM uses SEMI JOIN tabled USING (alias) GROUP BY ALL
    ),
    elsewhere AS (
        SELECT
            coalesce(prior, 0) AS prior,
            round(sum(weight) OVER (PARTITION BY alias, entity) - weight, 6) AS of_entity,
            sum(weight) OVER (PARTITION BY alias)
                - sum(weight) OVER (PARTITION BY alias, fold) AS of_alias,
            weight / sum(weight) OVER (PARTITION BY alias, fold) AS share
        FROM in_fold LEFT JOIN tabled USING (alias, entity)
    )
    SELECT strength
    FROM (SELECT 2 ** unnest(range(11)) AS strength)
    LEFT JOIN elsewhere ON of_entity + prior > 0
    GROUP BY strength
    ORDER BY
        round(sum(share * ln((of_entity + strength * prior) / (of_alias + strength))), 3) DESC,
        strength
    LIMIT 1
);

CREATE VIEW aliases AS
WITH weighed AS (
    -- A wiki's counts are of labels already.
    SELECT *, if(getvariable('is_wiki'), total, getvariable('strength')) AS worth FROM tabled
),
weights AS (
    SELECT alias, entity, prior * worth AS weight, worth FROM weighed
    UNION ALL
    SELECT alias, entity, weight, NULL FROM own
    UNION ALL
    SELECT alias, entity, weight, NULL FROM uses
),
summed AS (
    SELECT
        alias, entity, max(worth) AS worth,
        round(sum(weight ORDER BY weight), 9) AS weight,
        sum(weight ORDER BY weight) FILTER (worth IS NULL) AS added
    FROM weights GROUP BY ALL
)
-- What a table's priors leave to entities that it does not list stays unshared.
SELECT alias, entity, weight, least(1, round(
    weight / (coalesce(max(worth) OVER alike, 0) + coalesce(sum(added) OVER alike, 0)), 9
)) AS prior
FROM summed
WINDOW alike AS (PARTITION BY alias);
