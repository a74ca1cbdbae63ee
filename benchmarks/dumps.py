"""The readers of large files beside their peers, at full size and at a tenth of it.

python -m benchmarks.dumps openke|sql|xml|json    (sql needs wikimapper, and xml wikiextractor)
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import dump_samples as samples
from benchmarks.common import measured_build, show, timed

CANDIDATES = 274_474


def process(*command):
    """The seconds and the peak megabytes of a Python command."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    seconds, (_, status, usage) = timed(
        lambda: os.wait4(subprocess.Popen([sys.executable, *command], **quiet).pid, 0)
    )
    assert status == 0, command
    return seconds, usage.ru_maxrss / 1024


def set_loop(folder, qids):
    with (folder / "entity2id.txt").open() as lines:
        next(lines)
        ids = {number for name, number in map(str.split, lines) if name in qids}
    with (folder / "triple2id.txt").open() as lines:
        next(lines)
        return [row for row in map(str.split, lines) if row[0] in ids and row[1] in ids]


def openke(folder, share, with_peer):
    entities, built = int(20_982_733 * share), []
    samples.write_openke(folder / "openke", entities, int(68_904_773 * share))
    settings = '[knowledge_base]\nentities = "entities.csv"\n[graph.sources]\nwikidata = "openke"'
    for seed in (0, 1):
        drawn = np.random.default_rng(seed).choice(entities // 10, int(CANDIDATES * share), False)
        qids = [f"Q{number + 1}" for number in drawn]
        (folder / "entities.csv").write_text("entity,qid\n" + "".join(f"e{q},{q}\n" for q in qids))
        built.append(measured_build(folder, settings, "triples"))
    if with_peer:
        seconds, kept = timed(lambda: set_loop(folder / "openke", set(qids)))
        assert (
            len({tuple(row) for row in kept}) == built[1]["triples"].notes["triples_from_wikidata"]
        )
        first = built[0]["import_wikidata"].seconds + built[0]["triples"].seconds
        show("import and filter", first, seconds, "s")
        show("a new set of candidates", built[1]["triples"].seconds, seconds, "s")


def sql(folder, share, with_peer):
    title = samples.write_sql(folder / "dumps", int(5_000_000 * share))
    seconds, peak = process("-m", "kgel", "map", title, "--dumps", folder / "dumps")
    print(f"  kgel map --dumps: {seconds:.1f} s, {peak:,.0f} MB")
    (folder / "dumps/w.xml").write_text("<m><page><title>A</title><ns>0</ns></page></m>")
    built = measured_build(folder, '[wiki]\ndumps = "dumps"', "mappings")
    if with_peer:
        create = "import sys, wikimapper; wikimapper.create_index('mtwiki-latest', *sys.argv[1:])"
        show(
            "every title to Parquet",
            built["mappings"].seconds,
            process("-c", create, folder / "dumps", folder / "index.db")[0],
            "s",
        )


def xml(folder, share, with_peer):
    size = samples.write_xml(dump := folder / "pages.xml.bz2", int(40 * share))
    seconds = measured_build(folder, f'[wiki]\ndumps = "{dump.name}"', "pages")[
        "pages_part1"
    ].seconds
    print(f"  {size / 1e6:,.0f} MB of XML: {size / 1e6 / seconds:.1f} MB/s")
    if with_peer:
        options = ["--links", "--no-templates", "--processes", "2", "-q", "-o", folder / "out"]
        show(
            "text and links",
            seconds,
            process("-m", "wikiextractor.WikiExtractor", dump, *options)[0],
            "s",
        )


def loads_loop(path):
    triples = []
    with gzip.open(path) as lines:
        for entity in (json.loads(line.rstrip(b",\n")) for line in lines if len(line) > 2):
            for name, statements in entity["claims"].items():
                values = (one["mainsnak"].get("datavalue", {}).get("value") for one in statements)
                triples += [
                    (entity["id"], name, v["id"])
                    for v in values
                    if isinstance(v, dict) and "id" in v
                ]
    return triples


def wikidata(folder, share, with_peer):
    size = samples.write_json(dump := folder / "all.json.gz", int(300 * share))
    (folder / "entities.csv").write_text("entity,qid\nScotland,Q22\n")
    settings = f'[knowledge_base]\nentities = "entities.csv"\n[wikidata]\ndump = "{dump.name}"'
    seconds = measured_build(folder, settings, "wikidata")["wikidata_part1"].seconds
    print(f"  {size / 1e6:,.0f} MB of JSON: {size / 1e6 / seconds:.0f} MB/s")
    if with_peer:
        show("triples", seconds, timed(lambda: loads_loop(dump))[0], "s")


if __name__ == "__main__":
    for share in map(float, sys.argv[2:] or (0.1, 1)):
        print(f"at {share:g} of the size")
        with tempfile.TemporaryDirectory() as name:
            benchmark = {"openke": openke, "sql": sql, "xml": xml, "json": wikidata}[sys.argv[1]]
            benchmark(Path(name), share, with_peer=share == 1)
