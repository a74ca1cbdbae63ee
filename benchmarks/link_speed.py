"""Linking one's own text, through Python and the command line.

python -m benchmarks.link_speed WORKSPACE [MODEL]
"""

import json
import subprocess
import sys
from collections import defaultdict

from benchmarks.common import published, timed
from kgel import Linker
from kgel.stages.artifact_io import corpus_in


def as_requests(corpus):
    """Return a corpus as requests, whose mentions have their candidates."""
    listed = defaultdict(list)
    mentions = defaultdict(list)
    for row in corpus.candidates.to_pylist():
        listed[row["mention_id"]].append({"entity": row["entity"], "prior": row["prior"]})
    for row in corpus.mentions.to_pylist():
        span = {"start": row["start_offset"], "end": row["end_offset"]}
        mentions[row["doc_id"]].append(span | {"candidates": listed[row["mention_id"]]})
    rows = corpus.documents.to_pylist()
    return [{"text": row["text"], "mentions": mentions[row["doc_id"]]} for row in rows]


def spans_only(document):
    """Return a request without its candidates."""
    spans = [{"start": mention["start"], "end": mention["end"]} for mention in document["mentions"]]
    return document | {"mentions": spans}


def rate(title, function, repeats=3):
    """Print how many mentions a second a function links."""
    seconds, replies = timed(function, repeats)
    count = sum(len(reply["mentions"]) for reply in replies)
    print(f"{title}: {count / seconds:,.0f} mentions/s, {seconds:.2f} s for {count:,}", flush=True)


if __name__ == "__main__":
    root, artifacts = published(sys.argv[1])
    model = sys.argv[2] if len(sys.argv) > 2 else None
    test = as_requests(corpus_in(artifacts["candidates_aida-b"]))
    large = as_requests(corpus_in(artifacts["candidates_aida-train"]))
    linker = Linker.load(root, model)
    linker.link("Germany beat England.")
    rate("AIDA-B with its candidates", lambda: linker.link(test))
    rate("AIDA-B with spans only", lambda: linker.link(map(spans_only, test)))
    rate("AIDA-B as plain text", lambda: linker.link(one["text"] for one in test))
    rate("AIDA-B, a call for each document", lambda: [linker.link(one)[0] for one in test], 1)
    rate("AIDA-train as one text", lambda: linker.link("\n".join(d["text"] for d in large)), 1)

    def command(text):
        line = [sys.executable, "-m", "kgel", "link", "--workspace", root]
        line += ["--model", model] if model else []
        return subprocess.run(line, input=text, capture_output=True, text=True, check=True).stdout

    seconds, _ = timed(lambda: command("Germany beat England."), 3)
    print(f"kgel link on one sentence: {seconds:.2f} s")
    lines = "".join(json.dumps(request) + "\n" for request in large)
    seconds, _ = timed(lambda: command(lines))
    count = sum(len(request["mentions"]) for request in large)
    print(f"kgel link on AIDA-train, whole process: {count / seconds:,.0f} mentions/s")
