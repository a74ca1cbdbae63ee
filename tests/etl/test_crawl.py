"""Mapping titles from a stand-in wiki: its answers, its faults, and Wikimedia's rules."""

import gzip
import json
import subprocess
import threading
import time
from collections import Counter

import pytest

from etl.errors import InputError, TransientError
from etl.wikimedia.client import Client, RatePolicy
from etl.wikimedia.live.api import ApiMapper
from etl.wikimedia.live.cache import cached
from etl.wikimedia.live.pages import LivePages, PageMapper, SavedPages
from etl.wikimedia.title_mapping import map_titles
from tests.projects import KGEL, kgel, refusal
from tests.wiki import MAXLAG, TROUBLES, Wiki, gaps, serving

HURRIED = RatePolicy("ops@example.org", requests_per_minute=1e9, time_scale=0.001)


@pytest.fixture
def wiki():
    pages = Wiki(
        items={
            "Douglas Adams": "Q42",
            "AC/DC": "Q27593",
            "Stub": None,
            "Mercury": "Q48397",
            "Star Trek: The Original Series": "Q1077",
            "刀劍神域": "Q847464",
            "Guide": "Q7",
            "Own item": "Q8",
            "What? 100% & more": "Q9",
        },
        redirects={
            "DNA (writer)": "Douglas Adams",
            "Chain": "DNA (writer)",
            "Gate": "Guide#Gate",
            "Own item": "Guide#Own",
            "Loop": "Pool",
            "Pool": "Loop",
            "Broken": "Nowhere",
        },
        disambiguations={"Mercury"},
        variants={"刀剑神域": "刀劍神域"},
    )
    with serving(pages):
        yield pages


def by_api(wiki, rate_policy=HURRIED):
    return ApiMapper(wiki.api, rate_policy)


def by_html(wiki):
    return PageMapper(LivePages(wiki.url, HURRIED), "en")


def mapped(mapper, titles):
    """Return each title's status, entity and QID."""
    rows = map_titles(list(titles), {}, mapper, "en").to_pylist()
    return {row["title"]: (row["status"], row["entity"], row["qid"]) for row in rows}


BY_BOTH = {
    "Douglas_Adams": ("mapped", "Douglas_Adams", "Q42"),
    ": douglas  _Adams#Life": ("mapped", "Douglas_Adams", "Q42"),
    "DNA_(writer)": ("redirected", "Douglas_Adams", "Q42"),
    "Gate": ("section redirect", "Gate", "Q7"),
    "Mercury": ("disambiguation", "Mercury", "Q48397"),
    "Stub": ("no item", "Stub", None),
    "Nowhere": ("missing", "Nowhere", None),
    "Broken": ("missing", "Broken", None),
    "Loop": ("missing", "Loop", None),
    "A|B": ("invalid", "A|B", None),
    "It%27s": ("invalid", "It%27s", None),
    "AC/DC": ("mapped", "AC/DC", "Q27593"),
    "What?_100%_&amp;_more": ("mapped", "What?_100%_&_more", "Q9"),
    "Star_Trek:_The_Original_Series": ("mapped", "Star_Trek:_The_Original_Series", "Q1077"),
}


@pytest.mark.parametrize("mapper", [by_api, by_html])
def test_every_title_gets_its_status(wiki, mapper):
    assert mapped(mapper(wiki), BY_BOTH) == BY_BOTH


def test_what_only_the_api_can_tell(wiki):
    expected = {
        "Chain": ("redirected", "Douglas_Adams", "Q42"),
        "Own_item": ("mapped", "Own_item", "Q8"),
        "刀剑神域": ("mapped", "刀劍神域", "Q847464"),
        "fr:Paris": ("invalid", "fr:Paris", None),
    }
    assert mapped(by_api(wiki), expected) == expected


def test_long_batches_are_split_posted_and_continued(wiki):
    wiki.items = {f"{'Ж' * 40}{n}": f"Q{n + 1}" for n in range(51)}
    wiki.page_size = 20
    mappings = mapped(by_api(wiki), wiki.items)
    assert {title: qid for title, (_, _, qid) in mappings.items()} == wiki.items
    assert [request.method for request in wiki.requests] == ["POST"] * 3 + ["GET"]
    assert wiki.requests[0].headers["Promise-Non-Write-API-Action"] == "true"


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_transient_fault_is_tried_again(wiki, trouble):
    wiki.trouble = lambda number: trouble if number < 3 else None
    assert mapped(by_api(wiki), ["Douglas_Adams"])["Douglas_Adams"][2] == "Q42"
    assert len(wiki.requests) == 3


def test_retry_after_is_obeyed_and_its_absence_means_five_seconds(wiki):
    wiki.trouble = {1: (429, {"Retry-After": "1"}, ""), 2: (503, {}, "")}.get
    mapped(by_api(wiki, RatePolicy(requests_per_minute=1e9, time_scale=0.05)), ["Stub"])
    first, second = gaps(wiki.requests)
    assert first >= 1
    assert second >= 5 * 0.05


def test_retry_after_is_obeyed_when_the_throttle_is_in_the_body(wiki):
    wiki.trouble = {1: (200, {"Retry-After": "1"}, MAXLAG)}.get
    mapped(by_api(wiki), ["Stub"])
    assert gaps(wiki.requests)[0] >= 1


@pytest.mark.parametrize(
    ("trouble", "tries"), [("error", 5), ("throttle", 20), ((429, {"Retry-After": "901"}, ""), 1)]
)
def test_the_retries_end(wiki, trouble, tries):
    wiki.trouble = lambda _: trouble
    with pytest.raises(TransientError, match=f"after {tries} tries: HTTP .* run again later"):
        mapped(by_api(wiki), ["Stub"])
    assert len(wiki.requests) == tries


def test_a_slow_reply_from_the_api_is_followed_by_a_pause(wiki):
    wiki.trouble = lambda number: time.sleep(1.1) if number == 1 else None
    mapped(by_api(wiki, RatePolicy(requests_per_minute=1e9, time_scale=0.1)), map(str, range(51)))
    assert gaps(wiki.requests)[0] >= 1.1 + 5 * 0.1


def test_requests_are_paced_and_signed(wiki):
    mapped(by_api(wiki, RatePolicy("me@example.org\r\nX-Evil: 1")), map(str, range(101)))
    assert wiki.requests[-1].at - wiki.requests[0].at >= 2 * 60 / 200 - 0.2
    headers = wiki.requests[0].headers
    assert headers["User-Agent"].startswith("kgel/")
    assert "(me@example.org X-Evil: 1) python-requests/" in headers["User-Agent"]
    assert "X-Evil" not in headers
    assert wiki.requests[0].query["maxlag"] == "5"


def test_the_contact_may_come_from_the_environment(wiki, monkeypatch):
    monkeypatch.setenv("KGEL_CONTACT", "me@example.org")
    mapped(by_api(wiki, RatePolicy()), ["Stub"])
    assert "(me@example.org)" in wiki.requests[0].headers["User-Agent"]


def test_a_real_wiki_needs_a_contact_and_caps_the_rate():
    url = "https://en.wikipedia.org/w/api.php"  # A client makes no request until it is asked to.
    with pytest.raises(InputError, match="needs to know who is crawling"):
        Client(url, RatePolicy(), 200)
    assert Client(url, HURRIED, 200).min_interval == 60 / 200


def test_html_keeps_to_robots_and_sends_no_cookie_or_query(wiki):
    wiki.robots = "User-agent: *\nDisallow: /wiki/Stub"
    mapped(by_html(wiki), ["Guide", "What?_100%_&_more"])
    assert not any("Cookie" in request.headers or request.query for request in wiki.requests)
    with pytest.raises(InputError, match=r"robots\.txt forbids"):
        mapped(by_html(wiki), ["Stub"])


@pytest.mark.parametrize(
    ("trouble", "error"),
    [("error", TransientError), ("throttle", TransientError), ((403, {}, ""), InputError)],
)
@pytest.mark.parametrize("mapper", [by_api, by_html])
def test_a_failure_is_never_stored_as_missing(wiki, tmp_path, mapper, trouble, error):
    wiki.items = {f"T{n}": f"Q{n + 1}" for n in range(120)}
    wiki.trouble = lambda number: trouble if number > 2 else None
    with pytest.raises(error):
        mapped(cached(mapper(wiki), tmp_path / "cache", 0), wiki.items)
    wiki.recover()
    mappings = mapped(cached(mapper(wiki), tmp_path / "cache", 0), wiki.items)
    assert {status for status, _, _ in mappings.values()} == {"mapped"}
    fetched = [request.path.removeprefix("/wiki/") for request in wiki.requests]
    assert "T0" not in wiki.asked + fetched


def test_a_killed_crawl_resumes(wiki):
    wiki.items = {f"T{n}": f"Q{n + 1}" for n in range(200)}
    reached = threading.Event()
    killed = threading.Event()

    def hang_on_the_third(number):
        if number == 3:
            reached.set()
            killed.wait(60)
            return "error"

    wiki.trouble = hang_on_the_third
    command = ["map", *wiki.items, "--api", wiki.api, "--set", "mapping.requests_per_minute=1e6"]
    with subprocess.Popen([*KGEL, *command]) as crawl:
        assert reached.wait(60)
        crawl.kill()
    killed.set()
    wiki.recover()
    assert kgel(*command).stdout == "".join(f"{t}\t{q}\n" for t, q in wiki.items.items())
    assert wiki.asked == list(wiki.items)[100:]


def test_the_map_command(wiki, write):
    url = "https://en.wikipedia.org/wiki/AC%2FDC"
    done = kgel(
        "map", "douglas Adams", "-", "Nowhere", "--pages", wiki.url, input=f"```\n{url}\n\n```"
    )
    assert done.stdout == f"douglas Adams\tQ42\n{url}\tQ27593\nNowhere\t\n"
    known = write("known.csv", "Title;QID\nStub;q5\n")
    done = kgel("map", "Stub", "Chain", "--api", wiki.api, "--file", known, "--status")
    assert done.stdout == "Stub\tQ5\tmapped\tStub\nChain\tQ42\tredirected\tDouglas_Adams\n"
    assert "404" in refusal("map", "Stub", "--api", f"{wiki.url}/wrong")
    assert "give --api" in refusal("map", "Stub")


def test_saved_pages_with_slashes_accents_and_compression(write, tmp_path):
    page = '<script>RLCONF={"wgWikibaseItemId":"Q%d"}</script>'
    write("pages/AC/DC.html", page % 1)
    write("pages/OS%2F2.html", page % 2)
    write("pages/İzmir.html.gz", gzip.compress((page % 3).encode()))
    write("secret.html", page % 4)
    mapper = PageMapper(SavedPages(tmp_path / "pages", "tr"), "tr")
    mappings = mapped(mapper, ["AC/DC", "OS/2", "izmir", "../secret"])
    assert [qid for _, _, qid in mappings.values()] == ["Q1", "Q2", "Q3", None]


@pytest.mark.slow
def test_the_aida_candidates_from_a_wiki_that_throttles_and_fails(data):
    with gzip.open(data / "english/wikipedia/entities.jsonl.gz") as file:
        titles = [json.loads(line)["title"] for line in file]
    rows = (data / "english/wikipedia/mappings.tsv").read_text().splitlines()[1:]
    truth = dict(row.split("\t")[:2] for row in rows)
    wiki = Wiki(items={title.replace("_", " "): qid for title, qid in truth.items()})
    with serving(wiki):
        wiki.trouble = lambda n: list(TROUBLES)[n // 11 % 6] if n % 11 == 0 else None
        mappings = mapped(by_api(wiki), titles)
        wiki.trouble = lambda n: ["throttle", "error", "cut"][n % 3] if n % 11 == 0 else None
        subset = mapped(by_html(wiki), titles[::40])
    assert Counter(status for status, _, _ in mappings.values()) == {
        "mapped": 4805,
        "missing": 37269,
    }
    assert all(qid == truth.get(title) for title, (_, _, qid) in mappings.items())
    assert subset == {title: mappings[title] for title in titles[::40]}
