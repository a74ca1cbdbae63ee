SELECT concat_ws(' ', s.doc_id, start_offset, end_offset, mention) AS example
FROM {spans} s JOIN {texts} USING ({key})
WHERE start_offset < 0
    OR length(mention) <> end_offset - start_offset
    OR mention IS DISTINCT FROM substr(text, start_offset + 1, end_offset - start_offset)
