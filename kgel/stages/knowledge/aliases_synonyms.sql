-- Two words are synonyms if several entities each have two names that differ only in them, as
-- "renal failure" and "kidney failure" do. `words` has each alias's row, entity and words.
WITH slots AS (
    -- The name's other words are known by the XOR of their hashes.
    SELECT DISTINCT entity, word, xor(bit_xor(hash(word)) OVER (PARTITION BY name), hash(word)) AS rest
    FROM (SELECT DISTINCT * FROM words)
    QUALIFY rest <> 0 AND length(word) > 2 AND NOT regexp_matches(word, '\d')
),
rivals AS (
    -- A slot that takes very many words says nothing of any two, and would cost quadratic time.
    FROM slots QUALIFY count(*) OVER (PARTITION BY entity, rest) BETWEEN 2 AND 20
),
pairs AS (
    SELECT a.word, b.word AS synonym, count(DISTINCT entity) AS entities
    FROM rivals a JOIN rivals b USING (entity, rest)
    WHERE a.word[:5] <> b.word[:5]  -- Forms of one word are alike already.
    GROUP BY ALL
    HAVING entities >= 3
),
totals AS (SELECT word, count(DISTINCT entity) AS total FROM slots GROUP BY word)
-- Each word keeps its two commonest, unless they stand in for it in under 1 of 50 entities.
SELECT word, synonym
FROM pairs JOIN totals USING (word)
WHERE entities >= 0.02 * total
QUALIFY row_number() OVER (PARTITION BY word ORDER BY entities DESC, synonym) <= 2
