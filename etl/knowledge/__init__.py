"""A knowledge base's files: entity records, aliases and vectors, and how names find entities."""
