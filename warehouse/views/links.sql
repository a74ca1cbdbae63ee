FROM links_history SEMI JOIN linked_documents USING (run_id, file, line)
