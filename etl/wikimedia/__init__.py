"""Wikipedia and Wikidata, from their live sites or from their dumps."""
