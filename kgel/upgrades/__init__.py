"""Bring a workspace of a released format up to date."""
