"""Run the command line as `python -m kgel`."""

from kgel.cli.app import main

main()
