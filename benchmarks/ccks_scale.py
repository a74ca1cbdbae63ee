"""Load a made-up knowledge base of CCKS 2020's size, with the attributes of 2019's real entries."""

import json
import random
import tempfile
from pathlib import Path

from benchmarks.common import data_folder, measured_build
from etl.io.files import lines

ENTRIES = 324_418


def write_entries(path):
    real = [json.loads(line) for line in lines(data_folder() / "short-text/ccks2019/kb_data.gz")]
    draw, letters = random.Random(0), sorted({c for entry in real for c in entry["subject"]})
    with path.open("w") as file:
        for number in range(ENTRIES):
            entry, name = draw.choice(real), "".join(draw.choices(letters, k=draw.randint(2, 5)))
            data = [{"predicate": "义项描述", "object": name}, *entry["data"]]
            own = {"subject_id": str(number), "subject": name, "alias": [name[::-1]], "data": data}
            print(json.dumps(entry | own, ensure_ascii=False), file=file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_entries(file := Path(name, "kb.json"))
        print(f"{ENTRIES:,} entries, {file.stat().st_size / 1e6:,.0f} MB")
        measured_build(Path(name), '[knowledge_base]\nentities = "kb.json"', "aliases")
