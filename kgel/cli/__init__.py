"""The command line."""

from kgel.cli.app import main

__all__ = ["main"]
