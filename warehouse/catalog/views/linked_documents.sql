SELECT doc_id, file, line, extra, model, version, text, l.run_id, id
FROM {which}_linkings l JOIN all_versions USING (entry)
