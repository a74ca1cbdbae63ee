"""Another process with the warehouse open."""

import json
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

SCRIPT = """
import json, sys, duckdb
db = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
print(flush=True)
for query in sys.stdin:
    print(json.dumps(db.execute(query).fetchall(), default=str), flush=True)
"""


@contextmanager
def analyst(database, mode="read", python=sys.executable):
    """Open the database to read or to write, and yield a function that runs a query."""
    command = [python, "-c", SCRIPT, database, mode]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as process:
        assert process.stdout.readline()

        def ask(query):
            print(query, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
