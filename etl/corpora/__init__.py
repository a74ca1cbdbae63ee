"""Labelled corpora and their candidate lists."""
