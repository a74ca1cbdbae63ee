"""Read the formats in which ontologies and thesauri are published."""
