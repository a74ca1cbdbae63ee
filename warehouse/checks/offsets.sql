-- The mentions that are not the text at their offsets. SQL counts characters from 1.
SELECT concat_ws(' ', doc_id, start_offset, end_offset, mention) AS example
FROM mentions JOIN documents USING (dataset, doc_id)
WHERE start_offset < 0
    OR length(mention) <> end_offset - start_offset
    OR mention IS DISTINCT FROM substr(text, start_offset + 1, end_offset - start_offset)
