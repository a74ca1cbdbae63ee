"""What is particular to CoNLL, deep-ed's CSV, JSON lines and WNED's XML."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.corpora.reader import read_corpus
from etl.errors import InputError
from etl.io.read_log import ReadLog

CONLL = """-DOCSTART- (1testa CRICKET)
New\tB\tNew Ross\tNew_Ross\thttp://en.wikipedia.org/wiki/New_Ross\t7
Ross\tI\tNew Ross\tNew_Ross\thttp://en.wikipedia.org/wiki/New_Ross\t7
"
Ann\tB\tAnn\t--NME--

Cork\tB\tCork\tCork_\\u0028city\\u0029
-DOCSTART- (2testb SOCCER)
Cork\tB\tCork\tCork_City
"""
LISTS = (
    '1testa\tCRICKET\tNew Ross\tEMPTYCTXT\t" Ann\tCANDIDATES\tEMPTYCAND\tGT:\t-1,7,New Ross\n'
    '1testa\tCRICKET\tCORK\tAnn\tEMPTYCTXT\tCANDIDATES\t0,0.9,Cork, Ireland\t0,0.0000,"Cork"\t'
    "GT:\t1,0,0.9,Cork, Ireland\n"
    "2testb\tSOCCER\tCork\tEMPTYCTXT\tEMPTYCTXT\tCANDIDATES\tEMPTYCAND\tGT:\t-1\n"
)


def mentions(documents):
    """Return the spelling, the gold entity and the candidates of every mention."""
    return [
        (document.spelling(mention), mention.gold, mention.candidates)
        for document in documents
        for mention in document.mentions
    ]


def test_conll_with_lists_and_a_selection(write):
    read_log = ReadLog()
    [document] = read_corpus(write("c", CONLL), read_log, write("l", LISTS), select="*testa")
    assert document.text == 'New Ross " Ann\nCork'
    assert mentions([document]) == [
        ("New Ross", "New Ross", []),
        ("Cork", "Cork, Ireland", [("Cork, Ireland", 0.9), ('"Cork"', 0.0)]),
    ]
    assert read_log.notes["nil_mentions"] == 1
    assert mentions(read_corpus(write("c", CONLL), ReadLog()))[1] == ("Cork", "Cork_(city)", None)


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        (LISTS.replace("CORK", "Kerry"), "l, line 2: document '1testa' has no mention 'Kerry'"),
        (LISTS.replace("2testb", "3"), "l, line 3: the corpus has no document '3'"),
        (LISTS.replace("0,0.9,", "0,high,"), "l, line 2: a candidate is not"),
    ],
)
def test_lists_that_do_not_fit_are_refused(write, lists, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus(write("c", CONLL), ReadLog(), write("l", lists))


@given(st.lists(st.sampled_from("ab"), min_size=1, max_size=30), st.data())
def test_deep_ed_alone_keeps_each_mention_in_its_context(tmp_path_factory, words, data):
    places = sorted(data.draw(st.sets(st.integers(0, len(words) - 1), min_size=1)))
    rows = [(words[max(i - 4, 0) : i], words[i], words[i + 1 : i + 5]) for i in places]
    path = tmp_path_factory.mktemp("lists") / "lists.csv"
    path.write_text(
        "".join(
            f"d\td\t{word}\t{' '.join(left) or 'EMPTYCTXT'}\t{' '.join(right) or 'EMPTYCTXT'}"
            "\tCANDIDATES\tEMPTYCAND\tGT:\t-1,0,X\n"
            for left, word, right in rows
        )
    )
    [document] = read_corpus(path, ReadLog())
    assert len({mention.start for mention in document.mentions}) == len(rows)
    for mention, (left, word, right) in zip(document.mentions, rows, strict=True):
        assert document.spelling(mention) == word
        assert document.text[: mention.start].strip().endswith(" ".join(left))
        assert document.text[mention.end :].strip().startswith(" ".join(right))


def test_json_lines(write):
    spans = [
        {"start": 2.0, "end": "6", "entity": "Cork", "candidates": ["Cork", {"entity": "Oak"}]},
        {"start": 0, "end": 1, "entity": None},
    ]
    [document] = read_corpus(
        write("c", json.dumps({"text": "😀 Cork", "mentions": spans})), ReadLog()
    )
    assert mentions([document]) == [("Cork", "Cork", [("Cork", 2 / 3), ("Oak", 1 / 3)])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "ab", "mentions": [{"start": 1, "end": 3, "entity": "A"}]}', "offsets 1 to 3"),
        ('{"text": "ab", "mentions": [{"start": 0, "end": 1}]}', "no gold `entity`"),
        ('{"mentions": []}', "no `text`"),
        ('{"text": "ab"', "not JSON"),
        ('{"id": 1, "text": "ab"}', "the document id '1' was used on line 1"),
    ],
)
def test_bad_json_lines(write, line, cause):
    with pytest.raises(InputError, match=f"c.jsonl, line 2: .*{cause}"):
        read_corpus(write("c.jsonl", '{"text": ""}\n' + line), ReadLog())


def test_wned_from_a_folder_or_an_archive(write, tmp_path):
    def annotation(mention, title, offset):
        fields = (
            f"<mention>{mention}</mention><wikiName>{title}</wikiName><offset>{offset}</offset>"
        )
        return f"<annotation>{fields}</annotation>"

    body = (
        annotation("A &amp; B", "AB", 4)
        + annotation("Cork", "Cork", 14)
        + annotation("é", "NIL", 0)
    )
    write("set/RawText/Jiří", "é\r\n A &amp; B (Cork)")
    write("set/set.xml", f'<all><document docName="Jiří">{body}</document></all>')
    for path in (tmp_path / "set", shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "set")):
        documents = read_corpus(tmp_path / path, ReadLog())
        assert mentions(documents) == [("A &amp; B", "AB", None), ("Cork", "Cork", None)]
    write("set/set.xml", f'<all>\n<document docName="../set.xml">{body}</document></all>')
    with pytest.raises(InputError, match="line 2: RawText has no file"):
        read_corpus(tmp_path / "set", ReadLog())


def test_the_real_wned_sets(data):
    archive = data / "english/wned-original/wned.tar.gz"
    moved = 0
    sizes = {"ace": 257, "msnbc": 656, "aquaint": 727, "wikipedia": 6821, "clueweb": 11154}
    for member, size in sizes.items():
        read_log = ReadLog()
        assert len(mentions(read_corpus(archive, read_log, member=member))) == size
        moved += read_log.notes["offsets_moved"]
    assert moved == 22 + 26  # Those that are wrong, and those of a text whose BOM was counted.
    with pytest.raises(InputError, match="set `member` to one of ace, aquaint"):
        read_corpus(archive, ReadLog())


def test_the_real_lists_alone_give_the_same_mentions_as_with_their_text(data):
    lists = data / "english/candidates/wned-msnbc.csv.gz"
    alone = read_corpus(lists, ReadLog())
    joined = read_corpus(data / "english/corpora/msnbc.conll.gz", ReadLog(), lists)
    assert [m[1:] for m in mentions(alone)] == [m[1:] for m in mentions(joined)]
    assert len(mentions(alone)) == 656
    assert sum(len(d.text) for d in alone) < 1.5 * sum(len(d.text) for d in joined)
