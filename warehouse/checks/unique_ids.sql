-- The inbox's new documents whose id another document has.
SELECT concat(file, ', line ', line) AS example FROM shared_ids
