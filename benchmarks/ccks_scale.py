"""Load a made-up knowledge base of CCKS 2020's size, with the attributes of 2019's real entries."""

import json
import random
import tempfile
from pathlib import Path

from benchmarks.common import data_folder, measured_build
from etl.io.files import lines

ENTRIES = 324_418
"""As many as CCKS 2020's knowledge base has."""
NAME_LENGTHS = 2, 5
"""The fewest and the most characters of a made-up name. Most Chinese names are this short."""


def write_entries(path):
    """Write copies of real entries, drawn at random, each with a new id and a new name."""
    real_file = data_folder() / "short-text/ccks2019/kb_data.gz"
    real_entries = [json.loads(line) for line in lines(real_file)]
    characters = sorted(set("".join(entry["subject"] for entry in real_entries)))
    rng = random.Random(0)
    with path.open("w") as file:
        for number in range(ENTRIES):
            entry = rng.choice(real_entries)
            name = "".join(rng.choices(characters, k=rng.randint(*NAME_LENGTHS)))
            made_up = {
                "subject_id": str(number),
                "subject": name,
                "alias": [name[::-1]],
                "data": [{"predicate": "义项描述", "object": name}, *entry["data"]],
            }
            print(json.dumps(entry | made_up, ensure_ascii=False), file=file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kb.json")
        write_entries(path)
        print(f"{ENTRIES:,} entries, {path.stat().st_size / 1e6:,.0f} MB")
        measured_build(Path(folder), '[knowledge_base]\nentities = "kb.json"', "aliases")
