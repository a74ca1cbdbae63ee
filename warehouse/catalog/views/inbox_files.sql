-- Each file of the inbox as it was read, with the package that last linked its documents.
SELECT file, sha256, error, version, arrival, documents, artifact, run_id
FROM {which}_readings
LEFT JOIN (
    SELECT file, version, arg_max(artifact, linked_at) AS artifact
    FROM all_linkings JOIN all_versions USING (entry)
    GROUP BY ALL
) USING (file, version)
