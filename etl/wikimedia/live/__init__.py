"""Map Wikipedia titles to Wikidata items."""
