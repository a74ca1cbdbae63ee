"""Another process with the warehouse open."""

import json
import subprocess
import sys
from contextlib import contextmanager

SCRIPT = """
import json, sys, duckdb
db = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
print(flush=True)
for query in sys.stdin:
    print(json.dumps(db.execute(query).fetchall(), default=str), flush=True)
"""


@contextmanager
def analyst(database, mode="read"):
    """Yields a function that runs a query."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCRIPT, database, mode], **pipes) as process:
        assert process.stdout.readline()

        def ask(query):
            print(query, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
