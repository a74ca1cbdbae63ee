"""All four ways to map a title agree on a real MediaWiki, which runs on loopback.

It needs Debian's mediawiki, mariadb-server, php-cli and php-mysql.
"""

import getpass
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from etl.io.files import open_bytes
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.live.api import ApiMapper
from etl.wikimedia.live.pages import LivePages, PageMapper
from etl.wikimedia.title_mapping import map_titles
from tests.dumps import xml_dump
from tests.projects import Project

MEDIAWIKI = Path("/usr/share/mediawiki")
EXTRA_PAGES = {
    "AC/DC \"live\" & 'more'": "A band.",
    "Star Trek: Voyager": "A series.\n== Plot ==",
    "Voyager's plot": "#REDIRECT [[Star Trek: Voyager#Plot]]",
    "Voyager": "#REDIRECT [[Star Trek: Voyager]]",
    "Mercury": '<div id="disambigbox">__DISAMBIG__ [[Voyager]]</div>',
}
# What Wikibase does on Wikimedia's wikis: the item's id goes into the page's script.
ITEM_IN_HTML = """
$wgArticlePath = '/wiki/$1';
$wgJobRunRate = 0;
$wgHooks['BeforePageDisplay'][] = function ($out) {
    $props = MediaWiki\\MediaWikiServices::getInstance()->getPageProps();
    foreach ($props->getProperties($out->getTitle(), 'wikibase_item') as $qid) {
        $out->addJsConfigVars('wgWikibaseItemId', $qid);
    }
};
"""
PROPERTIES = """
    INSERT INTO page_props SELECT page_id, 'wikibase_item', CONCAT('Q', page_id), NULL FROM page
    WHERE page_namespace = 0 AND NOT page_is_redirect AND (page_id % 7 OR page_title LIKE 'S%');
    INSERT INTO page_props SELECT page_id, 'disambiguation', '', NULL FROM page
    WHERE page_title = 'Mercury'
"""


def wait_for(is_up):
    for _ in range(300):
        if is_up():
            return
        time.sleep(0.1)
    raise TimeoutError


def sample_dump(data):
    """Return an XML dump of EXTRA_PAGES and the first 250 Latgalian articles."""
    with open_bytes(data / "wikimedia/xml/ltgwiki-2017-pages-articles.xml.bz2") as stream:
        pages = re.findall(rb"(?s)<page>.*?</page>", stream.read())
    articles = [page for page in pages if b"<ns>0</ns>" in page and b"DISAMBIG" not in page]
    end = b"</mediawiki>"
    return xml_dump(EXTRA_PAGES).replace(end, b"".join(articles[:250]) + end)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield
        finally:
            server.kill()


@pytest.fixture
def database(data, tmp_path):
    """The socket of an empty MariaDB."""
    if not (MEDIAWIKI.is_dir() and shutil.which("mariadbd") and shutil.which("php")):
        pytest.skip("MediaWiki, MariaDB or PHP is not installed")
    path = tmp_path / "db.sock"
    options = ["--no-defaults", f"--datadir={tmp_path / 'db'}", f"--user={getpass.getuser()}"]
    run("mariadb-install-db", *options, "--auth-root-authentication-method=normal")
    options += [f"--socket={path}", "--skip-networking", "--innodb-flush-log-at-trx-commit=0"]
    with running("mariadbd", *options):
        wait_for(path.exists)
        yield path


@pytest.fixture
def mediawiki(data, database, tmp_path, monkeypatch):
    """The URL of a wiki that holds `sample_dump`, and a folder with its own dumps."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    settings = tmp_path / "LocalSettings.php"
    monkeypatch.setenv("MW_CONFIG_FILE", str(settings))
    scripts = MEDIAWIKI / "maintenance"

    options = [f"--dbserver=localhost:{database}", "--dbname=wiki", "--dbuser=root", "--dbpass="]
    options += [f"--server={url}", "--scriptpath=", f"--confpath={tmp_path}"]
    options += ["--pass=not-a-real-secret", "--lang=en", "--skins=Vector"]
    run("php", scripts / "install.php", *options, "Test", "Admin")
    settings.write_text(settings.read_text() + ITEM_IN_HTML)
    run("php", scripts / "importDump.php", input=sample_dump(data))
    client = ["--no-defaults", f"--socket={database}", "--user=root", "wiki"]
    run("mariadb", *client, "-e", PROPERTIES)

    dumps = tmp_path / "dumps"
    dumps.mkdir()
    for table in ("page", "page_props", "redirect"):
        (dumps / f"wiki-{table}.sql").write_bytes(run("mariadb-dump", *client, table))
    (dumps / "wiki.xml").write_bytes(run("php", scripts / "dumpBackup.php", "--current"))

    router = tmp_path / "router.php"
    router.write_text(
        f"<?php chdir('{MEDIAWIKI}'); $uri = $_SERVER['REQUEST_URI'];"
        "if ($uri === '/robots.txt') { http_response_code(404); return; }"
        "require str_starts_with($uri, '/api.php') ? 'api.php' : 'index.php';"
    )
    with running("php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", router):
        wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        yield url, dumps


def titles_with(status, mappings):
    return {title for title, row in mappings.items() if row[1] == status}


@pytest.mark.slow
def test_the_api_the_html_the_sql_and_the_xml_agree(mediawiki, tmp_path):
    url, dumps = mediawiki
    assert b"VALUES\n(" in (dumps / "wiki-page.sql").read_bytes()

    def from_dumps(path, name):
        (tmp_path / f"{name}.toml").write_text(f'[wiki]\ndumps = "{path}"')
        project = Project(tmp_path / f"{name}.toml", tmp_path / name)
        project.build(target="mappings")
        rows = project.sql("SELECT title, qid, status, entity FROM mappings")
        return {title: tuple(rest) for title, *rest in rows}

    by_sql = from_dumps(dumps, "sql")
    by_xml = from_dumps(dumps / "wiki.xml", "xml")
    titles = sorted(by_sql.keys() | {"No_such_page"})
    assert len(titles) > 200
    assert {status for _, status, _ in by_sql.values()} == {
        "mapped",
        "redirected",
        "no item",
        "section redirect",
        "disambiguation",
    }
    assert {t: row[2] for t, row in by_xml.items()} == {t: row[2] for t, row in by_sql.items()}
    for status in ("section redirect", "disambiguation"):
        assert titles_with(status, by_xml) == titles_with(status, by_sql)

    rate_policy = RatePolicy(requests_per_minute=1e6, time_scale=0.001)
    for mapper in (
        ApiMapper(f"{url}/api.php", rate_policy),
        PageMapper(LivePages(url, rate_policy), "en"),
    ):
        rows = map_titles(titles, {}, mapper, "en").to_pylist()
        mappings = {row["title"]: (row["qid"], row["status"], row["entity"]) for row in rows}
        assert mappings == by_sql | {"No_such_page": (None, "missing", "No_such_page")}
