-- Each link that a linking found, with its document.
SELECT
    doc_id, start_offset, end_offset, mention, entity, qid, confidence, nil_type,
    file, line, extra, model, l.run_id
FROM all_found_links
JOIN {which}_linkings l USING (linking)
JOIN all_versions USING (entry)
