"""What users get from plain text is scored, shown, and guarded by promotion."""

import json
import shutil

import pytest
from bs4 import BeautifulSoup

from kgel import Linker
from kgel.cli.commands.results import run_results
from kgel.report import write_report
from kgel.report.excerpts import LEAD_IN, MAX_CHARACTERS, excerpt
from tests.projects import Project
from warehouse.store.workspace import Workspace

HEBREW = "נבחרת Scotland הפסידה מול אנגליה <b>בעיר</b> Edinburgh"
ODD = [
    {
        "id": "<i>1</i>",
        "text": HEBREW,
        "mentions": [
            {"start": 6, "end": 14, "entity": "Scotland"},
            {"start": 26, "end": 32, "entity": "England"},
        ],
    },
    {"id": "2", "text": "Nobody labelled Jakarta.", "mentions": []},
]
CORPORA = """
[corpora.odd]
path = "odd.jsonl"

[corpora.first]
path = "odd.jsonl"
labels = "first"

[corpora.some]
path = "odd.jsonl"
labels = "some"

[averages]
whole = ["odd", "test"]
mixed = ["first", "test"]

[models.twin]
kind = "prior"
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project.sample(tmp_path_factory.mktemp("plain") / "sample", ("prior",))
    project.append("odd.jsonl", "".join(json.dumps(document) + "\n" for document in ODD))
    project.append("kgel.toml", CORPORA)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kgel.predictor.BATCH_CHARACTERS", 300)
        project.build()
    return project


@pytest.fixture
def copy(built, tmp_path):
    return Project(shutil.copytree(built.folder, tmp_path / "copy", symlinks=True) / "kgel.toml")


def scores(project, dataset, view="metrics"):
    query = f"SELECT metric, value FROM {view} WHERE model = 'prior' AND dataset = '{dataset}'"
    return dict(project.sql(query))


def test_the_links_that_are_stored_and_scored_are_the_linkers(built):
    documents = list(map(json.loads, (built.folder / "test.jsonl").read_text().splitlines()))
    texts = [{"id": document["id"], "text": document["text"]} for document in documents]

    links = {
        (reply["id"], mention["start"], mention["end"], mention["entity"])
        for reply in Linker.load(built.root, "prior").link(texts)
        for mention in reply["mentions"]
        if mention["entity"]
    }
    rows = "WHERE model = 'prior' AND dataset = 'test'"
    place = "doc_id, start_offset, end_offset"
    assert set(built.sql(f"SELECT {place}, entity FROM plain_text_links {rows}")) == links
    labels = set(built.sql(f"SELECT {place}, gold FROM mentions WHERE dataset = 'test'"))
    f1 = 2 * len(links & labels) / (len(links) + len(labels))
    assert 0.3 < f1 < 1
    assert scores(built, "test")["end_to_end_f1"] == pytest.approx(f1)


@pytest.mark.parametrize(
    ("dataset", "f1s"),
    [
        ("odd", {"mention_f1", "end_to_end_f1", "document_f1"}),
        ("whole", {"mention_f1", "end_to_end_f1", "document_f1"}),
        ("first", {"document_f1"}),
        ("mixed", {"document_f1"}),
        ("some", set()),
    ],
)
def test_a_corpus_has_the_scores_that_it_supports(built, dataset, f1s):
    with_intervals = f1s | {"end_to_end_recall", "accuracy", "micro_f1"}
    assert scores(built, dataset, "metric_intervals").keys() == with_intervals
    compared = (
        f"SELECT metric FROM comparisons WHERE dataset = '{dataset}' AND low = 0 AND high = 0"
    )
    assert set(built.column(compared)) == with_intervals
    measured = scores(built, dataset)
    assert {name.replace("precision", "f1") for name in measured if "precision" in name} == f1s
    assert {"mention_recall", "document_recall", "generator_recall"} <= measured.keys()


def test_an_average_is_the_mean_and_a_text_with_no_labels_counts(built):
    assert scores(built, "odd")["end_to_end_precision"] == pytest.approx(1 / 3)
    both = scores(built, "odd")["document_f1"] + scores(built, "test")["document_f1"]
    assert scores(built, "whole")["document_f1"] == pytest.approx(both / 2)


def test_mistakes_name_the_part_that_failed(built):
    assert built.sql("""
        SELECT is_plain_text, part, cause, mention, after FROM mistakes
        WHERE model = 'prior' AND dataset = 'odd' ORDER BY ALL
    """) == [
        (False, "candidates", "no candidate", "אנגליה", HEBREW[32:]),
        (True, "mention", "missed", "אנגליה", HEBREW[32:]),
        (True, "mention", "spurious", "Edinburgh", ""),
        (True, "mention", "spurious", "Jakarta", "."),
    ]
    assert built.sql("SELECT DISTINCT part FROM mistakes WHERE cause LIKE '%outranked'") == [
        ("ranking",)
    ]


def test_a_corpus_with_its_own_lists_or_with_no_links_does_not_flatter(copy):
    listed = {"start": 26, "end": 32, "entity": "England", "candidates": ["England"]}
    (copy.folder / "odd.jsonl").write_text(json.dumps({"text": HEBREW, "mentions": [listed]}))
    nil = {"start": 0, "end": 7, "entity": None}
    copy.append("nil.jsonl", json.dumps({"text": "Jakarta", "mentions": [nil]}))
    copy.append("kgel.toml", '[corpora.nil]\npath = "nil.jsonl"\nkeep_nil = true\n')
    copy.build(target="evaluate_prior")
    odd = scores(copy, "odd")
    assert (odd["candidate_recall"], odd["generator_recall"]) == (1, 0)
    assert "accuracy" in scores(copy, "nil")
    assert "end_to_end_recall" not in scores(copy, "nil")


def test_the_printed_scores_begin_with_plain_text(built, capsys):
    run_results(Workspace(built.root), None)
    tables = [table.splitlines() for table in capsys.readouterr().out.split("\n\n")]
    assert [" ".join(table[0].split()) for table in tables] == [
        "from plain text: end_to_end_f1, % odd test validation whole",
        "from plain text: document_f1, % first mixed",
        "from plain text: end_to_end_recall, % some",
        "spans given: accuracy, % first mixed odd some test validation whole",
    ]
    assert tables[0][2].split()[:2] == ["prior", "40.0"]


def test_the_report_shows_texts_with_their_links_in_place(built):
    file = write_report(Workspace(built.root), built.one("SELECT run_id FROM runs"))
    page = BeautifulSoup(file.read_text(), "lxml")
    [odd] = [part for part in page.select("details:has(.linked)") if part.summary.text == "odd"]
    assert not odd.select("b, i")
    _, hebrew = odd.select("p.linked[dir=auto]")
    notes = [note.extract().text for note in hebrew.select("small")]
    assert notes == ["✓ Scotland", "\u2212 England", "+ Edinburgh"]
    assert [mark["title"] for mark in hebrew.select("mark")] == ["right", "missed", "spurious"]
    assert hebrew.text == HEBREW
    parts = [heading.text.strip() for heading in page.select_one(".causes").select(".part")]
    assert parts == ["mention", "ranking"]


def test_an_excerpt_is_cut_round_its_marks_and_repeats_no_text():
    text = "".join(map(str, range(1000)))
    first, nested, far = ({"start": start, "end": start + 9} for start in (500, 502, 2000))
    pieces = list(excerpt(text, [first, nested, far]))
    assert [(piece, mark) for piece, mark in pieces if mark] == [(text[500:509], first)]
    assert "".join(piece for piece, _ in pieces) == f"…{text[500 - LEAD_IN :][:MAX_CHARACTERS]}…"


@pytest.mark.parametrize(
    ("labels", "metric"), [("all", "end_to_end_f1"), ("first", "document_f1"), ("some", None)]
)
def test_aliases_that_flood_plain_text_are_refused_if_the_labels_can_show_it(copy, labels, metric):
    text = "They said that the Weekly Digest is read in Edinburgh."
    label = {"start": text.index("Edinburgh"), "end": len(text) - 1, "entity": "Edinburgh"}
    copy.append("validation.jsonl", json.dumps({"text": text, "mentions": [label]}))
    before = Linker.load(copy.root).link(text)
    copy.append("aliases.csv", "Weekly Digest,NASA,1\n")
    copy.build(f"corpora.validation.labels={labels}", target="graph")

    [(decision, reason)] = copy.sql("SELECT decision, reason FROM promotions WHERE is_current")
    assert copy.notes("gate_refreshed")["accuracy"] == copy.notes("gate_default")["accuracy"]
    assert decision == ("kept" if metric else "refreshed")
    assert f"{metric or 'end_to_end_recall'} from plain text" in reason
    assert (Linker.load(copy.root).link(text) == before) == bool(metric)
