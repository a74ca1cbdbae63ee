"""Map titles and fetch Wikidata's items from a wiki's API or its HTML."""
