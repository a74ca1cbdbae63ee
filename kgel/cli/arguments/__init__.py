"""Each command's arguments and help. What it does is in `kgel.cli.commands`.

A command imports that only when it runs, so that the command line starts quickly.
"""
