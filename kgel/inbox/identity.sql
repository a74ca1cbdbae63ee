-- Which of the documents that were just read are new, and which are versions of stored ones.
-- docs/inbox.md gives these rules in words. Where a case is unclear, both documents are kept.

CREATE TEMP TABLE incoming AS
SELECT
    place, doc_id, id, file, line, fingerprint, occurrence,
    count(*) OVER (PARTITION BY file, id) AS uses_of_id
FROM staged SEMI JOIN changed_files USING (file);

CREATE TEMP TABLE related AS
WITH near AS (
    SELECT entry, doc_id, id, file, fingerprint, occurrence, characters, read_at FROM versions
    WHERE fingerprint IN (SELECT fingerprint FROM incoming)
        OR id IN (SELECT id FROM incoming)
        OR doc_id IN (SELECT doc_id FROM incoming)
        OR (id IS NULL AND file IN (SELECT file FROM incoming WHERE doc_id = file))
)
SELECT
    *,
    doc_id IS NULL AS is_forgotten,
    row_number() OVER (PARTITION BY doc_id ORDER BY read_at DESC, entry DESC) = 1 AS is_latest
FROM near;

-- 1. The same document again. With an id it may be in any file, and without one only in its own.
-- An id's earlier text that comes back in its own file is not the same: it is the next version.
CREATE TEMP TABLE unseen AS
WITH names AS (
    SELECT file, file AS name FROM changed_files
    UNION
    SELECT file, origin FROM arrivals SEMI JOIN changed_files USING (file) WHERE origin IS NOT NULL
),
repeated AS (
    SELECT place FROM incoming i JOIN related r USING (fingerprint, occurrence)
    JOIN names ON names.file = i.file AND names.name = r.file
    WHERE i.id IS NULL
    UNION ALL
    SELECT place FROM incoming i JOIN related r USING (fingerprint)
    WHERE i.id IS NOT NULL AND (is_forgotten OR is_latest OR r.file <> i.file OR uses_of_id > 1)
)
FROM incoming ANTI JOIN repeated USING (place)
QUALIFY id IS NULL OR row_number() OVER (PARTITION BY fingerprint ORDER BY place) = 1;

-- 2. A new version: its file had just one document with its id, and has no other with it now.
-- But if that goes for most of the ids that the file keeps, the ids may be mere row numbers.
CREATE TEMP TABLE edits AS
WITH only_holders AS (
    SELECT file, id, min(doc_id) AS doc_id FROM related
    WHERE is_latest AND id IS NOT NULL
    GROUP BY ALL HAVING count(*) = 1
),
changed AS (
    SELECT place, file, h.doc_id, count(*) OVER (PARTITION BY file) AS changed_ids
    FROM unseen JOIN only_holders h USING (file, id)
    WHERE uses_of_id = 1
),
kept AS (
    SELECT file, count(*) AS kept_ids FROM incoming SEMI JOIN related USING (file, id) GROUP BY file
)
SELECT place, doc_id FROM changed JOIN kept USING (file)
WHERE NOT getvariable('global_ids') AND (changed_ids = 1 OR 2 * changed_ids <= kept_ids);

-- 3. With `global_ids`, an id alone says which document is meant.
INSERT INTO edits
SELECT place, coalesce(arg_max(r.doc_id, r.entry), u.doc_id)
FROM unseen u LEFT JOIN related r USING (id)
WHERE getvariable('global_ids') AND id IS NOT NULL
GROUP BY place, u.doc_id;

-- 4. A text file that has grown: it begins with the whole of its last text.
INSERT INTO edits
WITH last_texts AS (
    FROM related WHERE id IS NULL AND NOT is_forgotten
    QUALIFY row_number() OVER (PARTITION BY file ORDER BY read_at DESC) = 1
)
SELECT place, old.doc_id
FROM unseen u JOIN last_texts old USING (file) JOIN staged s USING (place)
WHERE u.doc_id = u.file AND sha256(left(s.text, old.characters)) = old.fingerprint;

-- 5. Any other is a new document. If its doc_id is taken, a hash sets it apart.
CREATE TEMP TABLE admitted AS
WITH fresh AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY doc_id ORDER BY place) > 1
            OR doc_id IN (SELECT doc_id FROM related WHERE NOT is_forgotten) AS is_taken
    FROM unseen ANTI JOIN edits USING (place)
)
SELECT
    place,
    if(is_taken, apart(doc_id, file, fingerprint, occurrence), doc_id) AS doc_id,
    is_taken AND id IS NOT NULL AS shares_id
FROM fresh
UNION ALL
SELECT place, doc_id, false FROM edits;
