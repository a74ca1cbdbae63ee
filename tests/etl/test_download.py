"""Downloading a dump from a stand-in server that is slow to finish, throttles and cuts off."""

import pytest

from etl.errors import InputError, TransientError
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.dumps.download import DumpServer
from tests.dumps import DumpSite, dump_files, small_wiki
from tests.wiki import TROUBLES, gaps, serving

OLD = "20261101"
NEW = "20261201"
HURRIED = RatePolicy(requests_per_minute=1e6, time_scale=0.001)
CONTENT = bytes(range(256)) * 2048
"""A file of eight chunks."""


@pytest.fixture
def site():
    files = dump_files(small_wiki(), OLD)
    files["pagetable"]["large.sql.gz"] = CONTENT
    with serving(DumpSite({OLD: files})) as site:
        yield site


def download(site, folder):
    """Fetch the large file, and return its content."""
    server = DumpServer(site.url, "testwiki", HURRIED)
    [file] = [file for file in server.files(OLD, 0) if file.file == "large.sql.gz"]
    return server.fetch(file, folder, lambda size: None).read_bytes()


def file_requests(site):
    return [request for request in site.requests if "Range" in request.headers]


def test_an_unfinished_dump_is_passed_over_or_waited_for(site):
    site.dates[NEW] = dump_files(small_wiki(), NEW)
    site.unfinished[NEW] = 4
    server = DumpServer(site.url, "testwiki", HURRIED)
    assert server.files("latest", 0)[0].date == OLD
    with pytest.raises(TransientError, match="not complete yet"):
        server.files(NEW, 0)
    assert server.files(NEW, 60)[0].date == NEW


def test_an_unknown_date_or_wiki_is_refused(site):
    site.dates[NEW] = dump_files(small_wiki(), NEW)
    with pytest.raises(InputError, match=f"the dates are {NEW}, {OLD}"):
        DumpServer(site.url, "testwiki", HURRIED).files("20200101", 0)
    with pytest.raises(InputError, match="is nowiki a wiki's name"):
        DumpServer(site.url, "nowiki", HURRIED).files("latest", 0)


def test_a_corrupt_file_is_not_kept(site, tmp_path):
    site.damage = lambda name, body: body[:-1] + b"!"
    with pytest.raises(TransientError, match=r"large\.sql\.gz is corrupt"):
        download(site, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_download_resumes_for_as_long_as_it_advances_and_is_not_repeated(site, tmp_path):
    step = len(CONTENT) // 8
    site.damage = lambda name, body: body[:step]
    for _ in range(2):
        assert download(site, tmp_path) == CONTENT
    ranges = [request.headers["Range"] for request in file_requests(site)]
    assert ranges == [f"bytes={start}-" for start in range(0, len(CONTENT), step)]


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed(site, tmp_path, status):
    site.troubles = [(status, {"Retry-After": "1"}, "Slow down")]
    assert download(site, tmp_path) == CONTENT
    [gap] = gaps(file_requests(site))
    assert gap >= 1


@pytest.mark.parametrize(
    ("trouble", "tries"),
    [
        (TROUBLES["error"], 5),
        (TROUBLES["throttle"], 20),
        ((206, {}, ""), 5),
        ((416, {}, "Bad range"), 5),
        ((429, {"Retry-After": "901"}, ""), 1),
    ],
)
def test_a_download_that_does_not_advance_gives_up(site, tmp_path, trouble, tries):
    site.troubles = [trouble] * 30
    with pytest.raises(TransientError, match="stops at byte 0: run again"):
        download(site, tmp_path)
    assert len(file_requests(site)) == tries


def test_a_refusal_is_not_retried(site, tmp_path):
    site.troubles = [(403, {}, "")]
    with pytest.raises(InputError, match="answered HTTP 403"):
        download(site, tmp_path)


def test_a_server_that_ignores_the_range_starts_the_file_again(site, write):
    partial = write("large.sql.gz.partial", CONTENT[:100])
    site.troubles = [(200, {}, CONTENT)]
    assert download(site, partial.parent) == CONTENT
