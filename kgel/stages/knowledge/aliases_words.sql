-- What a knowledge base's names show of their words. `words` has each alias's row, entity and words.

-- A slot is a name with one word taken out. A set of words is known by the XOR of their hashes.
CREATE TEMP TABLE slots AS
SELECT DISTINCT
    entity, word,
    bit_xor(hash(word)) OVER (PARTITION BY name) AS whole,
    xor(whole, hash(word)) AS rest
FROM (SELECT DISTINCT * FROM words);

-- A word is optional as far as its names mean the same without it: "Parkinson disease" does, and
-- "Diabetes 2" does not. Two made-up cases of another meaning keep a few real ones from deciding.
CREATE VIEW name_words AS
WITH shortened AS (
    SELECT
        word, entity,
        rest IN (SELECT whole FROM slots) AS is_a_name,
        EXISTS (
            FROM slots other WHERE other.entity = own.entity AND other.whole = own.rest
        ) AS means_the_same
    FROM slots own
)
SELECT
    word,
    count(DISTINCT entity) AS entities,
    count(DISTINCT entity) FILTER (means_the_same)
        / (count(DISTINCT entity) FILTER (is_a_name) + 2) AS optional
FROM shortened
GROUP BY word
HAVING entities > 1;

-- Two words are synonyms if the names that differ only in them are mostly of one entity, as "renal
-- failure" and "kidney failure" are. Those with "dominant" and "recessive" are mostly of two.
CREATE VIEW word_synonyms AS
WITH filled AS (SELECT DISTINCT entity, word, rest FROM slots WHERE rest <> 0),
rivals AS (
    -- A slot that takes very many words says nothing of any two, and would cost quadratic time.
    FROM filled QUALIFY count(*) OVER (PARTITION BY entity, rest) BETWEEN 2 AND 20
),
totals AS (SELECT word, count(DISTINCT entity) AS total FROM filled GROUP BY word),
pairs AS (
    SELECT a.word, b.word AS synonym, count(DISTINCT entity) AS agreeing
    FROM rivals a JOIN rivals b USING (entity, rest) JOIN totals ON totals.word = a.word
    WHERE a.word[:5] <> b.word[:5]  -- Forms of one word are alike already.
    GROUP BY a.word, b.word, total
    -- One that stands in for a word in under 1 of 50 entities is not worth a search.
    HAVING agreeing >= greatest(2, 0.02 * total)
),
agreed AS (
    SELECT pairs.word, synonym, agreeing
    FROM pairs
    JOIN filled own USING (word)
    SEMI JOIN filled other ON other.word = synonym AND other.rest = own.rest
    GROUP BY ALL
    HAVING agreeing >= 0.75 * count(DISTINCT own.entity)
)
-- Each word keeps its three commonest.
SELECT word, synonym FROM agreed
QUALIFY row_number() OVER (PARTITION BY word ORDER BY agreeing DESC, synonym) <= 3;
