"""Dumps of any size, made by repeating the real samples under new names and numbers."""

import bz2
import gzip
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from xopen import xopen

from benchmarks.common import data_folder
from etl.io.files import open_bytes

PIECE_ROWS = 1 << 22
"""How many rows of an OpenKE file are made at a time."""
RELATIONS = 594
"""As in OpenKE's release of Wikidata."""
PAGES_PER_INSERT = 6000
"""This makes lines of about 1 MB, as Wikimedia's are."""


def sample(name):
    """Return a real sample's bytes, decompressed."""
    with open_bytes(data_folder() / "wikimedia" / name) as stream:
        return stream.read()


def write_openke(folder, entities, triples):
    """Write a graph whose heads are uniform, and whose tails lean to a few, as Wikidata's do."""
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    random = np.random.default_rng(0)

    def write(name, count, columns):
        with (folder / name).open("wb") as file:
            file.write(f"{count}\n".encode())
            for first in range(0, count, PIECE_ROWS):
                table = pa.table(columns(np.arange(first, min(first + PIECE_ROWS, count))))
                csv.write_csv(table, file, options)

    def names(letter):
        return lambda ids: {
            "name": pc.binary_join_element_wise(letter, pa.array(ids + 1).cast(pa.string()), ""),
            "id": ids,
        }

    def edges(ids):
        tails = (entities * random.random(len(ids)) ** 4).astype(np.int64)
        heads = random.integers(entities, size=len(ids))
        return {"head": heads, "tail": tails, "relation": ids % RELATIONS}

    folder.mkdir()
    write("entity2id.txt", entities, names("Q"))
    write("relation2id.txt", RELATIONS, names("P"))
    write("triple2id.txt", triples, edges)


def write_sql(folder, pages):
    """Write the three SQL dumps, from the Maltese wiki's titles, and return one article's title.

    A third of the pages redirect, and the others have an item.
    """
    real = re.findall(rb"\(\d+,0,'((?:[^'\\]|\\.)*)'", sample("sql/mtwiki-20160111-page.sql.gz"))

    def title(n):
        return b"%s_%d" % (real[n % len(real)], n)

    rest = b"0,0.979846056347,'20240221070919','20240221070956',161037,3142,'wikitext',NULL"
    rows = {
        "page": lambda ids: (b"(%d,0,'%s',%d,%s)" % (n, title(n), n % 3 == 0, rest) for n in ids),
        "page_props": lambda ids: (
            b"(%d,'page_image_free','%s.jpg',NULL),(%d,'wikibase_item','Q%d',NULL)"
            % (n, title(n), n, n)
            for n in ids
            if n % 3
        ),
        "redirect": lambda ids: (
            b"(%d,0,'%s','','')" % (n, title(n - 1)) for n in ids if n % 3 == 0
        ),
    }
    folder.mkdir()
    for table, make in rows.items():
        head = sample(f"sql/trimmed/rmwiki-20240301-{table}.sql.gz").partition(b"INSERT INTO")[0]
        with xopen(folder / f"mtwiki-latest-{table}.sql.gz", "wb", threads=0) as file:
            file.write(head)
            for first in range(1, pages, PAGES_PER_INSERT):
                values = b",".join(make(range(first, min(first + PAGES_PER_INSERT, pages + 1))))
                file.write(b"INSERT INTO `%s` VALUES %s;\n" % (table.encode(), values))
            file.write(b"-- Dump completed\n")
    return title(2).decode()


def write_xml(path, copies):
    """Write an XML dump in several bzip2 streams, as Wikimedia does, and return its plain size."""
    head, mark, rest = sample("xml/enwiki-pages-articles1-shortened.xml.bz2").partition(b"  <page>")
    pages = (mark + rest).removesuffix(b"</mediawiki>\n")
    path.write_bytes(
        bz2.compress(head) + bz2.compress(pages) * copies + bz2.compress(b"</mediawiki>\n")
    )
    return len(pages) * copies


def write_json(path, copies):
    """Write a JSON dump of Wikidata, and return its plain size."""
    items = sample("wikidata/latest-all-head.json.gz").removeprefix(b"[\n")
    path.write_bytes(gzip.compress(b"[\n") + gzip.compress(items) * copies + gzip.compress(b"]\n"))
    return len(items) * copies
