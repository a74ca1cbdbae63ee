"""English words that say nothing of a topic."""

from pathlib import Path

STOP_WORDS = frozenset(Path(__file__).with_suffix(".txt").read_text().split())
