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
"""The number of candidate entities in KGEL's paper."""
OPENKE_ENTITIES = 20_982_733
OPENKE_TRIPLES = 68_904_773
"""The size of OpenKE's release of Wikidata."""
SQL_PAGES = 5_000_000
XML_COPIES = 40
JSON_COPIES = 300
"""These sizes keep each reader busy for long enough that its start-up does not count."""


def measure_python(*command):
    """Run Python with these arguments, and return its seconds and its peak megabytes."""

    def run():
        child = subprocess.Popen(
            [sys.executable, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        return os.wait4(child.pid, 0)

    seconds, (_, status, usage) = timed(run)
    assert status == 0, command
    return seconds, usage.ru_maxrss / 1024


def set_loop(folder, qids):
    """Filter OpenKE's triples in plain Python, as the peer."""
    with (folder / "entity2id.txt").open() as lines:
        next(lines)
        ids = {number for name, number in map(str.split, lines) if name in qids}
    with (folder / "triple2id.txt").open() as lines:
        next(lines)
        return [row for row in map(str.split, lines) if row[0] in ids and row[1] in ids]


def openke(folder, share, with_peer):
    """Time the import and the filter, and then the filter alone for other candidates."""
    entities = int(OPENKE_ENTITIES * share)
    samples.write_openke(folder / "openke", entities, int(OPENKE_TRIPLES * share))
    settings = '[knowledge_base]\nentities = "entities.csv"\n[graph.sources]\nwikidata = "openke"'
    builds = []
    for seed in (0, 1):
        drawn = np.random.default_rng(seed).choice(
            entities // 10, int(CANDIDATES * share), replace=False
        )
        qids = [f"Q{number + 1}" for number in drawn]
        (folder / "entities.csv").write_text("entity,qid\n" + "".join(f"e{q},{q}\n" for q in qids))
        builds.append(measured_build(folder, settings, "triples"))
    if with_peer:
        seconds, kept = timed(lambda: set_loop(folder / "openke", set(qids)))
        assert (
            len({tuple(row) for row in kept}) == builds[1]["triples"].notes["triples_from_wikidata"]
        )
        first = builds[0]["import_wikidata"].seconds + builds[0]["triples"].seconds
        show("import and filter", first, seconds, "s")
        show("a new set of candidates", builds[1]["triples"].seconds, seconds, "s")


def sql(folder, share, with_peer):
    """Time `kgel map --dumps`, and the stage that maps every title."""
    title = samples.write_sql(folder / "dumps", int(SQL_PAGES * share))
    seconds, peak = measure_python("-m", "kgel", "map", title, "--dumps", folder / "dumps")
    print(f"  kgel map --dumps: {seconds:.1f} s, {peak:,.0f} MB")
    (folder / "dumps/w.xml").write_text("<m><page><title>A</title><ns>0</ns></page></m>")
    built = measured_build(folder, '[wiki]\ndumps = "dumps"', "mappings")
    if with_peer:
        create = "import sys, wikimapper; wikimapper.create_index('mtwiki-latest', *sys.argv[1:])"
        peer_seconds, _ = measure_python("-c", create, folder / "dumps", folder / "index.db")
        show("every title to Parquet", built["mappings"].seconds, peer_seconds, "s")


def xml(folder, share, with_peer):
    """Time the conversion of an XML dump to text and links."""
    dump = folder / "pages.xml.bz2"
    size = samples.write_xml(dump, int(XML_COPIES * share))
    built = measured_build(folder, f'[wiki]\ndumps = "{dump.name}"', "pages")
    seconds = built["pages_part1"].seconds
    print(f"  {size / 1e6:,.0f} MB of XML: {size / 1e6 / seconds:.1f} MB/s")
    if with_peer:
        options = ["--links", "--no-templates", "--processes", "2", "-q", "-o", folder / "out"]
        peer_seconds, _ = measure_python("-m", "wikiextractor.WikiExtractor", dump, *options)
        show("text and links", seconds, peer_seconds, "s")


def loads_loop(path):
    """Read the triples of Wikidata's dump with `json.loads`, as the peer."""
    triples = []
    with gzip.open(path) as lines:
        for line in lines:
            if line in (b"[\n", b"]\n"):
                continue
            entity = json.loads(line.rstrip(b",\n"))
            for name, statements in entity["claims"].items():
                for statement in statements:
                    value = statement["mainsnak"].get("datavalue", {}).get("value")
                    if isinstance(value, dict) and "id" in value:
                        triples.append((entity["id"], name, value["id"]))
    return triples


def wikidata(folder, share, with_peer):
    """Time the reading of Wikidata's JSON dump."""
    dump = folder / "all.json.gz"
    size = samples.write_json(dump, int(JSON_COPIES * share))
    (folder / "entities.csv").write_text("entity,qid\nScotland,Q22\n")
    settings = f'[knowledge_base]\nentities = "entities.csv"\n[wikidata]\ndump = "{dump.name}"'
    seconds = measured_build(folder, settings, "wikidata")["wikidata_part1"].seconds
    print(f"  {size / 1e6:,.0f} MB of JSON: {size / 1e6 / seconds:.0f} MB/s")
    if with_peer:
        show("triples", seconds, timed(lambda: loads_loop(dump))[0], "s")


if __name__ == "__main__":
    benchmark = {"openke": openke, "sql": sql, "xml": xml, "json": wikidata}[sys.argv[1]]
    shares = [float(argument) for argument in sys.argv[2:]] or [0.1, 1]
    for share in shares:
        print(f"at {share:g} of the size")
        with tempfile.TemporaryDirectory() as name:
            benchmark(Path(name), share, with_peer=share == 1)
