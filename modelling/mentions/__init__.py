"""Mention detection: which spans of a text name an entity."""
