"""CCKS's texts, knowledge bases and scoring rule."""

import json

import pyarrow as pa
import pytest

from etl.corpora import ccks
from etl.corpora.reader import read_corpus
from etl.errors import InputError
from etl.io.read_log import ReadLog
from etl.knowledge.records import read_records, read_type_names


def text(number, *labels, offset=0):
    """Return a line of CCKS with one mention for each label, all at the same offset."""
    mentions = [{"kb_id": label, "mention": "苹果", "offset": str(offset)} for label in labels]
    return json.dumps({"text_id": str(number), "text": "苹果好吃", "mention_data": mentions}) + "\n"


def test_labels_in_every_spelling(write):
    path = write("t.json", text(1, "007", "NIL", " NIL_Work | NIL_Time&Calendar ", 5))
    [document] = read_corpus(path, ReadLog())
    assert [(m.gold, m.nil_types) for m in document.mentions] == [
        ("007", None),
        (None, []),
        (None, ["Work", "Time&Calendar"]),
        ("5", None),
    ]


def test_a_wrong_offset_names_its_line(write):
    with pytest.raises(InputError, match=r"t\.json, line 2: offset 1 has '果好'"):
        read_corpus(write("t.json", text(1, "1") + text(2, "1", offset=1)), ReadLog())


def test_the_order_of_a_mentions_own_list_is_not_kept():
    def listed(*ids):
        mention = {"mention": "a", "offset": 0, "candidates": list(ids)}
        document = ccks.parse_document({"text": "a", "mention_data": [mention]}, 1)
        return document.mentions[0].candidates

    assert listed("2", "1") == listed("1", "2") == [("1", 0.5), ("2", 0.5)]


def test_the_scoring_rule(write):
    gold = write("gold", text(1, "7") + text(2, "NIL_A|NIL_B") + text(3, "NIL") + text(4, "NIL_A"))
    answers = (
        text(1, "7", "7")
        + text(2, "NIL_B")
        + text(3, "NIL")
        + text(4, "NIL_A|NIL_B")
        + text(9, "7")
    )
    assert ccks.score(gold, write("answers", answers)) == {
        "precision": 3 / 6,
        "recall": 3 / 4,
        "f1": 6 / 10,
    }
    with pytest.raises(InputError, match="broken, line 1"):
        ccks.score(gold, write("broken", "{}"))


def test_the_most_telling_attribute_comes_first(write):
    data = [{"predicate": "摘要", "object": "长" * 900}, {"predicate": "科", "object": "蔷薇科"}]
    entry = {"subject_id": "01", "subject": "苹果", "alias": ["apple"], "type": "Food|Biological"}
    entry["data"] = [*data, {"predicate": "义项描述", "object": "水果"}]
    [batch] = read_records(write("kb_data", json.dumps(entry)), ReadLog())
    [record] = batch.to_pylist()
    assert record["description"] == f"水果; {'长' * 200}; 科: 蔷薇科"
    assert record["title"] == "01"
    assert record["name"] == "苹果"
    assert record["aliases"] == ["apple"]
    assert record["types"] == ["Food", "Biological"]


def test_the_real_files_of_2019_and_the_types_of_2020(data):
    folder = data / "short-text"
    train = folder / "ccks2019/train.json.gz"
    read_log = ReadLog()
    assert len(read_corpus(train, read_log)) == 10_000
    assert len(pa.concat_tables(read_records(folder / "ccks2019/kb_data.gz", read_log))) == 801
    assert len(read_type_names(folder / "ccks2020_nil_types.tsv", read_log)) == 24
    assert not read_log.rejects
    assert ccks.score(train, train)["f1"] == 1


def test_an_empty_gold_file_gets_no_score(write):
    with pytest.raises(InputError, match=r"gold\.json has no labelled mentions"):
        ccks.score(write("gold.json", "\n"), write("answers.json", text(1, "7")))
