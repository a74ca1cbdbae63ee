"""PubTator corpora, with the flaws that published ones have."""

import pytest

from etl.corpora.reader import read_corpus
from etl.errors import InputError
from etl.io.read_log import ReadLog

TEXT = '7|t|Gout in hens \n7|a|Hens with "red" pox, or gout.\n'


def mentions(write, content):
    documents = read_corpus(write("a.txt", content), ReadLog(), keep_nil=True)
    return [(d.id, m.start, d.spelling(m), m.gold) for d in documents for m in d.mentions]


@pytest.mark.parametrize(
    ("cells", "label"),
    [
        ("\tD1", "D1"),
        ("\t MESH:D1 ", "D1"),
        ("\tOMIM:1|D2", "OMIM:1"),
        ("\tD1+D2", "D1"),
        ("\t-1|D2\tgout|pox|other", "D2"),
        ("\t-1", None),
        ("\t", None),
        ("", None),
    ],
)
def test_the_first_id_is_the_label(write, cells, label):
    assert mentions(write, f"{TEXT}7\t0\t4\tGout\tDisease{cells}\n") == [("7", 0, "Gout", label)]


@pytest.mark.parametrize(
    ("annotation", "start", "spelling"),
    [
        ("38\t42\tgout", 38, "gout"),
        ("36\t40\tgout", 38, "gout"),
        ("37\t42\tgout", 38, "gout"),
        ("24\t33\t red  pox", 24, '"red" pox'),
    ],
)
def test_a_mention_is_where_its_text_is(write, annotation, start, spelling):
    assert mentions(write, f"{TEXT}7\t{annotation}\tDisease\tD1\n") == [
        ("7", start, spelling, "D1")
    ]


def test_relations_and_repeated_abstracts_are_left_out(write):
    first = f"{TEXT}7\t0\t4\tGout\tDisease\tD1\n7\tCID\tC1\tD1\n"
    second = "8|t|Pox\r\n8\t0\t3\tPox\tDisease\tD2\r\n"
    expected = [("7", 0, "Gout", "D1"), ("8", 0, "Pox", "D2")]
    assert mentions(write, f"\n{first}{second}\n{first}") == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("7\t0\t4\tMumps\tDisease\tD1", "offsets 0 to 4 hold 'Gout', not 'Mumps'"),
        ("8\t0\t4\tGout\tDisease\tD1", "an annotation of '8' in the document '7'"),
        ("7 0 4 Gout Disease D1", "expected .* with tabs between"),
        ("7|t|Another", "the document id '7' was used on line 1"),
    ],
)
def test_a_bad_line_is_named(write, line, cause):
    with pytest.raises(InputError, match=rf"a\.txt, line 3: {cause}"):
        mentions(write, f"{TEXT}{line}\n")


def test_the_ncbi_disease_corpus(data):
    read_log = ReadLog()
    documents = read_corpus(data / "vocabularies/diseases/train.pubtator.gz", read_log)
    assert (len(documents), sum(len(d.mentions) for d in documents)) == (592, 5134)
    assert not read_log.rejects
