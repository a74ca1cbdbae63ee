"""Real pages and replies, with the answers that their sources give."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from etl.errors import InputError
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.live.api import ApiMapper, Reply
from etl.wikimedia.live.pages import PageMapper
from etl.wikimedia.title_mapping import TitleMapping
from tests.wiki import Wiki, serving

PAGES = {
    "an-2024-vector2022-Escopete": ("Escopete", "mapped", None, "Q1653851"),
    "de-2012-vector-noitem-Knight_Rider": ("Knight_Rider", "no item", None, None),
    "de-2017-minerva-mobile-Oktoberfest": ("Oktoberfest", "mapped", None, "Q102400"),
    "en-2016-vector-Mozilla": ("Mozilla", "mapped", None, "Q9661"),
    "en-2016-vector-redirected-Java": (
        "Java_(Programming_Language)", "redirected", "Java_(programming_language)", "Q251"),
    "en-2018-vector-redirected-Aurelia_and_Blue_Moon": (
        "Aurelia_and_Blue_Moon", "redirected", "Extraterrestrial_(TV_documentary)", "Q1195044"),
    "en-2018-vector-redirected-Bebe_Rebozo": (
        "Bebe_Rebozo", "redirected", "Charles_Rebozo", "Q289426"),
    "en-2018-vector-trap-Human": ("Human", "mapped", None, "Q5"),
    "en-2020-vector-Hermitian_matrix": ("Hermitian_matrix", "mapped", None, "Q652941"),
    "en-2022-vectorlegacy-List_of_highest_mountains_on_Earth": (
        "List_of_highest_mountains_on_Earth", "mapped", None, "Q669684"),
    "en-2024-vector2022-noscripts-Microsoft": ("Microsoft", "mapped", None, "Q2283"),
    "en-parsoid-Crimean_Mountains": ("Crimean_Mountains", "no item", None, None),
    "en-parsoid-Thoor_Ballylee": ("Thoor_Ballylee", "no item", None, None),
    "en-parsoid-redirect-Abdalcik": ("Abdalcık,_Aşkale", "missing", "Aşkale", None),
    "en-vector2022-jsonld-only-Time_loop_films": ("Time_loop_films", "mapped", None, "Q16155509"),
}  # fmt: skip
"""By file: the title to ask for, its status, its entity if that is another, and its QID."""
GUIDE = "Q259299"
REPLIES = {
    "pageprops-and-extracts-intro": {"Celtuce": TitleMapping("mapped", "Celtuce", "Q574172")},
    "pageprops-disambiguation": {"Template": TitleMapping("disambiguation", "Template", "Q438331")},
    "pageprops-missing": {"purpleberrynotexist": TitleMapping("missing", "Purpleberrynotexist")},
    "pageprops-normalized-missing": {
        "Non_existent_title": TitleMapping("missing", "Non_existent_title")
    },
    "pageprops-normalized-then-redirect": {
        "communist_Party": TitleMapping("redirected", "Communist_party", "Q233591")
    },
    "pageprops-redirect-and-its-target": {
        "The_Deeper_Meaning_of_Liff": TitleMapping("redirected", "The_Meaning_of_Liff", "Q875382"),
        "The_Meaning_of_Liff": TitleMapping("mapped", "The_Meaning_of_Liff", "Q875382"),
    },
    "pageprops-two-fragment-redirects": {
        "Wikkit_Gate": TitleMapping("section redirect", "Wikkit_Gate", GUIDE),
        "Infinite_Improbability_Drive": TitleMapping(
            "section redirect", "Infinite_Improbability_Drive", GUIDE
        ),
    },
    "pageprops-two-titles": {
        "Douglas_Adams": TitleMapping("mapped", "Douglas_Adams", "Q42"),
        "Towel": TitleMapping("mapped", "Towel", "Q131696"),
    },
}


def exchanges(data, name):
    return json.loads((data / f"wikimedia/api/{name}.exchanges.json").read_text())


def replaying(*bodies):
    """Serve a wiki that gives these replies in turn, and then the last again."""
    texts = [body if isinstance(body, str) else json.dumps(body) for body in bodies]
    return serving(Wiki(trouble=lambda number: (200, {}, texts[min(number, len(texts)) - 1])))


def mapper(wiki):
    return ApiMapper(wiki.api, RatePolicy(requests_per_minute=1e9, time_scale=0.001))


def test_every_page(data):
    files = {file.stem: file for file in (data / "wikimedia/html").iterdir()}
    assert files.keys() == PAGES.keys()
    for name, (title, status, entity, qid) in PAGES.items():
        pages = PageMapper({title: files[name].read_bytes()}.get, "en")
        assert next(pages([title])) == {title: TitleMapping(status, entity or title, qid)}


def test_a_parsoid_redirect_is_followed(data):
    redirect = (data / "wikimedia/html/en-parsoid-redirect-Abdalcik.html").read_bytes()
    target = b'<script>RLCONF={"wgWikibaseItemId":"Q7"}</script>'
    pages = PageMapper({"A": redirect, "Aşkale": target}.get, "en")
    assert next(pages(["A"])) == {"A": TitleMapping("redirected", "Aşkale", "Q7")}


def test_the_body_of_a_disambiguation_page(data):
    [page] = exchanges(data, "pageprops-disambiguation")[1]["reply"]["query"]["pages"].values()
    pages = PageMapper(lambda _: page["revisions"][0]["*"].encode(), "en")
    assert next(pages(["Template"]))["Template"].status == "disambiguation"


@pytest.mark.parametrize("name", REPLIES)
def test_recorded_answers(data, name):
    with replaying(exchanges(data, name)[0]["reply"]) as wiki:
        assert next(mapper(wiki)(list(REPLIES[name]))) == REPLIES[name]


@pytest.mark.parametrize(
    ("name", "count"),
    [("pageprops-batches-of-50-and-continue", 652), ("pageprops-etwiki-batches", 257)],
)
def test_recorded_batches(data, name, count):
    seen = 0
    for exchange in exchanges(data, name):
        query = exchange["reply"]["query"]
        reply = Reply()
        reply.add(query)
        for page in query.get("pages", {}).values():
            seen += 1
            assert reply.mapping(page["title"]).qid == page.get("pageprops", {}).get(
                "wikibase_item"
            )
    assert seen == count


def test_a_recorded_invalid_title_and_the_second_format(data):
    reply = Reply()
    reply.add(exchanges(data, "siteinfo-and-invalid-title")[1]["reply"]["query"])
    reply.add({"pages": [{"title": "A", "missing": True}, {"title": "B", "missing": False}]})
    statuses = [reply.mapping(title).status for title in ("It%27s not", "A", "B")]
    assert statuses == ["invalid", "missing", "no item"]
    assert reply.mapping("C") is None


def test_a_recorded_continuation_is_sent_back_whole(data):
    first, second = exchanges(data, "links-2026-continue")
    with replaying(first["reply"], second["reply"]) as wiki:
        mapper(wiki).query(["Python_(programming_language)"])
    recorded = dict(parse_qsl(urlsplit(second["url"]).query))
    more = {"plcontinue": recorded["plcontinue"], "continue": "||"}
    assert wiki.requests[1].query == wiki.requests[0].query | more


def test_recorded_errors_and_warnings(data):
    def body(name):
        return (data / f"wikimedia/api/{name}.json").read_text()

    good = exchanges(data, "pageprops-two-titles")[0]["reply"] | json.loads(body("warnings"))
    with replaying(body("error-maxlag"), body("error-maxlag-full"), good) as wiki:
        assert next(mapper(wiki)(["Towel"]))["Towel"].qid == "Q131696"
    with replaying(body("wbgetentities-bogus")) as wiki, pytest.raises(InputError, match="no-such"):
        next(mapper(wiki)(["Towel"]))
