"""Step 2: read a wiki's dumps and Wikidata, for a project that has them."""
