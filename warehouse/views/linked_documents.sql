SELECT d.*
FROM linked_documents_history d
JOIN inbox_files f USING (file, version)
JOIN publications p ON p.run_id = d.run_id AND p.stage = 'annotate'
QUALIFY row_number() OVER (
    PARTITION BY d.doc_id ORDER BY f.arrival DESC, p.published_at DESC, d.line DESC
) = 1
