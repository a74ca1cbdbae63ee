"""A corpus as the features see it."""
