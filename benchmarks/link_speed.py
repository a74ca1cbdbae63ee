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
    listed, mentions = defaultdict(list), defaultdict(list)
    for row in corpus.candidates.to_pylist():
        listed[row["mention_id"]].append({"entity": row["entity"], "prior": row["prior"]})
    for row in corpus.mentions.to_pylist():
        span = {"start": row["start_offset"], "end": row["end_offset"]}
        mentions[row["doc_id"]].append(span | {"candidates": listed[row["mention_id"]]})
    rows = corpus.documents.to_pylist()
    return [{"text": row["text"], "mentions": mentions[row["doc_id"]]} for row in rows]


def spans_only(document):
    spans = [{"start": one["start"], "end": one["end"]} for one in document["mentions"]]
    return document | {"mentions": spans}


def rate(title, function, repeats=3):
    seconds, replies = timed(function, repeats)
    count = sum(len(reply["mentions"]) for reply in replies)
    print(f"{title}: {count / seconds:,.0f} mentions/s, {seconds:.2f} s for {count:,}", flush=True)


if __name__ == "__main__":
    (root, artifacts), model = published(sys.argv[1]), (sys.argv[2:] or [None])[0]
    test, large = (
        as_requests(corpus_in(artifacts[f"candidates_aida-{x}"])) for x in ("b", "train")
    )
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

    print(
        f"kgel link on one sentence: {timed(lambda: command('Germany beat England.'), 3)[0]:.2f} s"
    )
    lines = "".join(json.dumps(one) + "\n" for one in large)
    seconds, count = timed(lambda: command(lines))[0], sum(len(one["mentions"]) for one in large)
    print(f"kgel link on AIDA-train, whole process: {count / seconds:,.0f} mentions/s")
