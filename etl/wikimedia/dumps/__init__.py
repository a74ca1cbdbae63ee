"""Wikimedia's dumps: downloading them, and reading their SQL, XML and Wikidata files."""
