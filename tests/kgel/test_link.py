"""`kgel link` and `Linker`, on the sample project with every kind of model."""

import json
import shutil
import subprocess
import sys

import pytest

from kgel import Linker
from tests.projects import KGEL, Project, kgel, refusal

MODELS = ("prior", "kgel", "best", "rsvn")
CRICKET = "Scotland lost by six wickets to England after their batsmen made 140 runs."


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.sample(tmp_path_factory.mktemp("link") / "sample", MODELS)
    project.build("transe.epochs=100", "models.rsvn.epochs=2")
    return project


@pytest.fixture(scope="module")
def linker(built):
    return Linker.load(built.root)


def said(document, field="entity"):
    return [mention[field] for mention in document["mentions"]]


def link(built, *arguments, **options):
    printed = kgel("link", "--workspace", built.root, *arguments, **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


@pytest.mark.parametrize("model", MODELS)
def test_linking_gives_what_evaluation_scored(built, model):
    documents = [
        json.loads(line) for line in (built.folder / "test.jsonl").read_text().splitlines()
    ]
    replies = Linker.load(built.root, model).link(documents, explain=True)
    query = (
        f"SELECT entity, confidence FROM predictions WHERE model = '{model}' AND dataset = 'test'"
    )
    entities, confidences = zip(*built.sql(f"{query} ORDER BY mention_id"), strict=True)
    assert tuple(e for reply in replies for e in said(reply)) == entities
    assert [c for reply in replies for c in said(reply, "confidence")] == pytest.approx(
        confidences, abs=1e-4
    )


def test_mentions_are_found_linked_and_explained(linker):
    [reply] = linker.link([{"id": 7, "text": CRICKET, "author": "desk"}], explain=True)
    assert (reply["id"], reply["author"]) == (7, "desk")
    assert said(reply) == ["Scotland_national_cricket_team", "England_cricket_team"]
    why = said(reply, "explanation")[0]
    # The table gives it 0.2, and the training corpus's labels raise that.
    assert (why["prior"], why["runner_up"]) == (0.425, "Scotland")
    assert why["lead"]["prior"] < 0 < sum(why["lead"].values())
    assert "wickets" in why["context_words"]
    [reply] = linker.link("Edinburgh is the capital of Scotland.", explain=True)
    assert said(reply, "qid")[1] == "Q22"
    assert {edge["mention"] for edge in said(reply, "explanation")[0]["edges"]} == {"Scotland"}


def test_own_candidates_are_resolved_and_unknown_ones_are_judged_by_their_descriptions(linker):
    listed = [
        {"entity": "Rovers (film)", "description": "A film about a planet and its orbit."},
        {
            "entity": "Rovers (club)",
            "description": "A cricket side of batsmen, with runs and wickets.",
        },
    ]
    mentions = [
        {"start": 0, "end": 6, "candidates": [one | {"prior": 0.5} for one in listed]},
        {"start": 0, "end": 6, "candidates": ["NBA", "National Basketball Association"]},
    ]
    [reply] = linker.link([{"text": CRICKET.replace("Scotland", "Rovers"), "mentions": mentions}])
    own, merged = said(reply, "candidates")
    assert [(c["entity"], c["description"][:9]) for c in own] == [
        ("Rovers_(club)", "A cricket"),
        ("Rovers_(film)", "A film ab"),
    ]
    assert [(c["entity"], c["prior"]) for c in merged] == [("National_Basketball_Association", 1)]


def test_odd_documents_get_right_answers_and_are_not_changed(linker):
    spans = [(10, 16), (2, 16), (0, 1)]
    documents = [
        {"text": ""},
        {"text": "London", "mentions": []},
        {
            "text": "🏀 Michael Jordan",
            "mentions": [{"start": a, "end": b, "n": a} for a, b in spans],
        },
        {"text": "London", "mentions": [{"start": 0, "end": 6, "candidates": []}]},
    ]
    before = json.dumps(documents)
    replies = linker.link(documents)
    assert [said(reply) for reply in replies] == [[], [], ["Michael_Jordan"] * 2 + [None], [None]]
    assert said(replies[2], "n") == [10, 2, 0]
    assert json.dumps(documents) == before
    assert linker.link([]) == []


def test_an_unsure_link_can_be_made_nil(linker):
    [sure] = linker.link("Jordan")
    [strict] = linker.link("Jordan", min_confidence=0.999)
    assert said(sure) != said(strict) == [None]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"text": "abc", "mentions": [{"start": 1, "end": 9}]}, "mention 1: offsets 1 to 9"),
        ({"text": "abc", "mentions": [{"start": 2, "end": 2}]}, "mention 1: offsets 2 to 2"),
        ({"txt": "abc"}, "the document has no `text`"),
        ({"text": "\ud800"}, "the text holds half"),
        (5, "expected a string"),
    ],
)
def test_a_bad_document_is_named(linker, document, cause):
    with pytest.raises(ValueError, match=f"document 2: {cause}"):
        linker.link(["fine", document])


def test_files_of_each_kind_and_standard_input(built, write):
    text = write("in/note.txt", "\ufeffIn\r\nLondon")
    lines = write("in/z.jsonl", '\n{"text": "Edinburgh"}\n')
    replies = link(built, text.parent, "-", input="London\n")
    assert [(r.get("id"), said(r, "start")) for r in replies] == [
        (str(text), [4]),
        (None, [0]),
        ("-", [0]),
    ]
    assert [r["id"] for r in link(built, "--lines", input="London\n\nVenus\n")] == ["-:1", "-:3"]

    lines.write_text('{"text": "Edinburgh"}\n{"text": \n')
    done = kgel("link", "--workspace", built.root, lines, status=2)
    assert said(json.loads(done.stdout)) == ["Edinburgh"]
    assert done.stderr.startswith(f"kgel: {lines}, line 2: not JSON")
    assert "there are" in refusal("link", "--workspace", built.root, "--model", "x", input="")


def test_a_setting_that_linking_cannot_change_is_named(built):
    done = kgel("link", "--workspace", built.root, "--set", "models.best.rounds=0", input="London")
    assert "models.best.rounds=0 is not used" in done.stderr


def test_each_line_is_answered_before_the_next_arrives(built):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*KGEL, "link", "--workspace", built.root], **pipes) as process:
        for name in ("London", "Edinburgh"):
            print(json.dumps({"text": name}), file=process.stdin, flush=True)
            assert said(json.loads(process.stdout.readline())) == [name]


def test_ccks_texts_get_a_submission_that_scores(built, write):
    mention = {"mention": "London", "offset": "3", "kb_id": "London"}
    gold = write(
        "dev.json", json.dumps({"text_id": "1", "text": "In London", "mention_data": [mention]})
    )
    [reply] = link(built, gold)
    assert json.loads(kgel("score", gold, write("out.json", json.dumps(reply))).stdout)["f1"] == 1


def test_an_exported_model_links_alone_with_no_heavy_import(built, linker, tmp_path):
    kgel("export", "model", "--workspace", built.root, "--out", tmp_path / "model")
    folder = shutil.move(tmp_path / "model", tmp_path / "elsewhere")
    script = f"""
import json, sys
from kgel import Linker
print(json.dumps(Linker.load({str(folder)!r}).link({CRICKET!r})))
assert not {{"torch", "numba", "airflow", "pydantic", "duckdb"}} & sys.modules.keys()
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == linker.link(
        CRICKET
    )


def test_a_model_for_named_entities_finds_the_mentions(built):
    linker = Linker.load(built.root, ner="dslim/bert-base-NER")
    reply, empty = linker.link(
        ["😀 " + "We walked on. " * 100 + "Then Zorblatt Inc moved to London.", " "]
    )
    assert said(reply, "mention") == ["Zorblatt Inc", "London"]
    assert (said(reply), said(empty)) == ([None, "London"], [])


def test_a_candidate_may_be_a_qid_and_a_project_stands_for_its_workspace(built):
    mention = {"start": 0, "end": 6, "candidates": ["Q41421"]}
    for place in (built.file, built.folder):
        [reply] = Linker.load(place).link({"text": "Jordan dunked.", "mentions": [mention]})
        assert [said(reply, field) for field in ("entity", "entity_name", "qid")] == [
            ["Michael_Jordan"],
            ["Michael Jordan"],
            ["Q41421"],
        ]


def test_a_name_that_is_always_a_mention_alone_is_still_none_within_a_longer_name(built):
    reply = Linker.load(built.root).link("We met Jordan Zorblatt, who flew to Jordan.")[0]
    assert said(reply, "start") == [36]
