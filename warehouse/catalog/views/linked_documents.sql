-- Each linking of a document, with the version of the text that it linked.
SELECT doc_id, file, line, extra, model, version, text, l.run_id, id
FROM {which}_linkings l JOIN all_versions USING (entry)
