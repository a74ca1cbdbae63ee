"""Le and Titov's data download, rebuilt from the English data."""

import gzip
import json

import numpy as np

from etl.io.read_log import ReadLog
from etl.knowledge.vectors import read_vectors

SETS = {
    "ace2004": "ace2004",
    "aquaint": "aquaint",
    "msnbc": "msnbc",
    # The English data has no lists for these two, so other sets stand in.
    "clueweb": "aquaint",
    "wikipedia": "ace2004",
}


def rebuild(english, root):
    def put(name, content):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)

    def unpack(source, name):
        put(name, gzip.decompress((english / f"{source}.gz").read_bytes()))

    for name in ("aida_train.txt", "testa_testb_aggregate_original"):
        unpack(f"corpora/{name}", f"basic_data/test_datasets/AIDA/{name}")
    for name in ("aida_train", "aida_testA", "aida_testB"):
        unpack(f"candidates/{name}.csv", f"generated/test_train_data/{name}.csv")
    for name, source in SETS.items():
        unpack(
            f"corpora/{source}.conll", f"basic_data/test_datasets/wned-datasets/{name}/{name}.conll"
        )
        unpack(f"candidates/wned-{source}.csv", f"generated/test_train_data/wned-{name}.csv")

    with gzip.open(english / "wikipedia/entities.jsonl.gz") as file:
        people = [record["title"] for record in map(json.loads, file) if "PER" in record["types"]]
    put("basic_data/p_e_m_data/persons.txt", "\n".join(people).replace("_", " ").encode())

    def table(folder, kind, names, rows):
        folder = f"generated/embeddings/word_ent_embs/{folder}"
        put(f"{folder}/dict.{kind}", "".join(f"{name}\t1000\n" for name in names).encode())
        np.save(root / folder / f"{kind}_embeddings.npy", np.vstack([rows, rows.mean(0)]))

    words, rows = read_vectors(english / "vectors/words.txt.gz", None, ReadLog())
    table(".", "word", words, rows)
    table("glove", "word", words, rows / 10)
    titles, rows = read_vectors(english / "vectors/entities.txt.gz", None, ReadLog())
    urls = ["en.wikipedia.org/wiki/" + title.replace('"', "%22") for title in titles]
    table(".", "entity", urls, rows)
