-- Which of the documents that were just read are new, and which are versions of stored ones.
-- docs/inbox.md gives these rules in words. Where a case is unclear, both documents are kept.
--
-- It reads the store's `arrivals` and `versions`, the documents in `staged`, and `changed_files`.
-- It creates `admitted`: the `place` in `staged` and the `doc_id` of each document to be stored.
-- `incoming` and `edits` are left for the caller too. The names in braces come from identity.py.

-- The doc_id of a document that is set apart from another with the same one.
CREATE TEMP MACRO with_suffix(doc_id, file, fingerprint, occurrence) AS
doc_id || '~' || left(sha256(concat_ws(' ', file, fingerprint, occurrence)), {suffix_length});

-- The documents of the changed files, without their texts.
CREATE TEMP TABLE incoming AS
SELECT
    place, doc_id, id, file, line, fingerprint, occurrence,
    count(*) OVER (PARTITION BY file, id) AS uses_of_id
FROM staged SEMI JOIN changed_files USING (file);

-- A file's own name, and the one that it came under if it was moved. It has the sole claim to
-- that one unless another file has had it since.
CREATE TEMP TABLE names AS
WITH moves AS (FROM arrivals SEMI JOIN changed_files USING (file) WHERE origin IS NOT NULL),
last_seen AS (
    SELECT file, arg_max(sha256, read_at) AS last_sha256 FROM arrivals
    WHERE file IN (SELECT origin FROM moves)
    GROUP BY file
)
SELECT file, file AS name, true AS is_sole FROM changed_files
UNION
SELECT moves.file, origin, last_sha256 = sha256 AND origin NOT IN (SELECT file FROM changed_files)
FROM moves JOIN last_seen ON last_seen.file = origin;

-- The stored versions that an incoming document could repeat, follow or share a doc_id with.
CREATE TEMP TABLE related AS
WITH near AS (
    SELECT entry, doc_id, id, file, fingerprint, occurrence, characters, read_at FROM versions
    WHERE fingerprint IN (SELECT fingerprint FROM incoming)
        OR id IN (SELECT id FROM incoming)
        OR doc_id IN (SELECT doc_id FROM incoming)
        OR (id IS NULL AND file IN (
            SELECT name FROM names SEMI JOIN (FROM incoming WHERE doc_id = file) USING (file)
        ))
)
SELECT
    *,
    doc_id IS NULL AS is_forgotten,
    row_number() OVER (PARTITION BY doc_id ORDER BY read_at DESC, entry DESC) = 1 AS is_latest
FROM near;

-- What each changed file has held, under either of its names.
CREATE TEMP TABLE held AS
SELECT r.* REPLACE (names.file AS file), is_sole FROM related r JOIN names ON names.name = r.file;

-- 1. The same document again. With an id it may be in any file, and without one only in its own.
-- An id's earlier text that comes back in its own file is not the same: it is the next version.
CREATE TEMP TABLE unseen AS
WITH repeated AS (
    SELECT place FROM incoming SEMI JOIN (FROM related WHERE is_forgotten) USING (fingerprint)
    UNION ALL
    SELECT place FROM incoming SEMI JOIN held USING (file, fingerprint, occurrence) WHERE id IS NULL
    UNION ALL
    SELECT place FROM incoming i JOIN related r USING (fingerprint)
    WHERE i.id IS NOT NULL
        AND (is_latest OR uses_of_id > 1 OR (r.file <> i.file AND NOT {global_ids}))
)
FROM incoming ANTI JOIN repeated USING (place)
QUALIFY id IS NULL OR row_number() OVER (PARTITION BY fingerprint ORDER BY place) = 1;

-- 2. A new version: its file had just one document with its id, and has no other with it now.
-- But if that goes for most of the ids that the file keeps, the ids may be mere row numbers.
CREATE TEMP TABLE edits AS
WITH only_holders AS (
    SELECT file, id, min(doc_id) AS doc_id FROM held
    WHERE is_sole AND is_latest AND id IS NOT NULL
    GROUP BY ALL HAVING count(DISTINCT doc_id) = 1
),
changed AS (
    SELECT place, file, h.doc_id, count(*) OVER (PARTITION BY file) AS changed_ids
    FROM unseen JOIN only_holders h USING (file, id)
    WHERE uses_of_id = 1
),
kept AS (
    SELECT file, count(*) AS kept_ids FROM incoming SEMI JOIN held USING (file, id) GROUP BY file
)
SELECT place, doc_id FROM changed JOIN kept USING (file)
WHERE NOT {global_ids} AND changed_ids <= greatest(1, {max_edited_share} * kept_ids);

-- 3. With `global_ids`, an id alone says which document is meant.
INSERT INTO edits
SELECT place, coalesce(arg_max(r.doc_id, r.entry), u.doc_id)
FROM unseen u LEFT JOIN related r USING (id)
WHERE {global_ids} AND id IS NOT NULL
GROUP BY place, u.doc_id;

-- 4. A text file that has grown: it begins with the whole of its last text. If that was
-- forgotten, it has no doc_id, and the file is rejected.
INSERT INTO edits
WITH last_texts AS (
    FROM held WHERE is_sole AND id IS NULL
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
    if(is_taken, with_suffix(doc_id, file, fingerprint, occurrence), doc_id) AS doc_id,
    is_taken AND id IS NOT NULL AS shares_id
FROM fresh
UNION ALL
SELECT place, doc_id, false FROM edits WHERE doc_id IS NOT NULL;
