"""Files of word and entity vectors, in each format."""

import gzip
import io

import numpy as np
import pytest

from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.knowledge.vectors import read_vectors

NAMES = ["the", "#", '"é', "7"]
ROWS = np.random.default_rng(0).standard_normal((4, 3)).astype(np.float32)
TEXT = "".join(
    f"{name} {' '.join(map(str, row))} \n" for name, row in zip(NAMES, ROWS, strict=True)
)
BINARY = b"4 3\n" + b"".join(
    name.encode() + b" " + row.tobytes() + b"\n" for name, row in zip(NAMES, ROWS, strict=True)
)


def npy(rows):
    """Return the bytes of a .npy that holds `rows`."""
    stream = io.BytesIO()
    np.save(stream, rows)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("word2vec.txt", "4 3\n" + TEXT),
        ("glove.txt.gz", gzip.compress(TEXT.encode())),
        ("word2vec.bin.gz", gzip.compress(BINARY)),
        ("words.npy", npy(ROWS.astype(float))),
        ("with-unknown-row.npy.gz", gzip.compress(npy(np.vstack([ROWS, ROWS[:1]])))),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_every_format_gives_the_same(write, name, content):
    keys = write("dict.word", "".join(f"{name}\t100\n" for name in NAMES))
    names, rows = read_vectors(write(name, content), keys, ReadLog())
    assert names == NAMES
    np.testing.assert_array_equal(rows, ROWS)


def test_names_with_spaces_and_bad_rows(write):
    good = "".join(f"w{n} 1 2\n" for n in range(600))
    read_log = ReadLog()
    text = good + ". . . 3 4\nshort 1\nlong 1 2 3\nw0 5 6\nbad nan 1\nbare\n"
    names, rows = read_vectors(write("glove.txt", text), None, read_log)
    assert (names[-1], rows[-1].tolist()) == (". . .", [3, 4])
    assert sorted(reject["line"] for reject in read_log.rejects) == [602, 603, 604, 605, 606]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "5 3\n" + TEXT, "promises 5 vectors, and there are 4"),
        ("a.bin", BINARY[:-5], "cut off at vector 4 of 4"),
        ("a.npy", npy(ROWS), "set `keys`"),
        ("a.txt", "", "has no vectors"),
    ],
    ids=["text", "binary", "keys", "empty"],
)
def test_incomplete_files_are_refused(write, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_vectors(write(name, content), None, ReadLog())
