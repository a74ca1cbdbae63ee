"""All four ways to map a title agree on a real MediaWiki, which runs on loopback.

It needs Debian's mediawiki, mariadb-server, php-cli and php-mysql.
"""

import getpass
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from etl.io.files import open_bytes
from etl.wikimedia.client import RatePolicy
from etl.wikimedia.live.api import ApiMapper
from etl.wikimedia.live.cache import map_titles
from etl.wikimedia.live.pages import LivePages, PageMapper
from tests.dumps import xml_dump
from tests.projects import Project

HOME = Path("/usr/share/mediawiki")
MORE = {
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


@pytest.fixture
def mediawiki(data, tmp_path):
    """Its URL, and a folder with its own dumps. It holds the first Latgalian articles, and MORE."""
    if not (HOME.is_dir() and shutil.which("mariadbd") and shutil.which("php")):
        pytest.skip("MediaWiki, MariaDB or PHP is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, sock, dumps = f"http://127.0.0.1:{port}", tmp_path / "db.sock", tmp_path / "dumps"
    settings = tmp_path / "LocalSettings.php"
    environment = os.environ | {"MW_CONFIG_FILE": str(settings)}

    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, env=environment, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with ExitStack() as stack:

        def serve(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            stack.callback(
                stack.enter_context(subprocess.Popen(command, env=environment, **quiet)).kill
            )

        own = ["--no-defaults", f"--datadir={tmp_path / 'db'}", f"--user={getpass.getuser()}"]
        run("mariadb-install-db", *own, "--auth-root-authentication-method=normal")
        serve(
            "mariadbd",
            *own,
            f"--socket={sock}",
            "--skip-networking",
            "--innodb-flush-log-at-trx-commit=0",
        )
        wait_for(sock.exists)
        run(
            "php", HOME / "maintenance/install.php", f"--dbserver=localhost:{sock}",
            "--dbname=wiki",
            "--dbuser=root", "--dbpass=", f"--server={url}", "--scriptpath=",
            f"--confpath={tmp_path}",
            "--pass=not-a-real-secret", "--lang=en", "--skins=Vector", "Test", "Admin",
        )  # fmt: skip
        settings.write_text(settings.read_text() + ITEM_IN_HTML)

        with open_bytes(data / "wikimedia/xml/ltgwiki-2017-pages-articles.xml.bz2") as stream:
            pages = re.findall(rb"(?s)<page>.*?</page>", stream.read())
        articles = [page for page in pages if b"<ns>0</ns>" in page and b"DISAMBIG" not in page][
            :250
        ]
        sample = xml_dump(MORE).replace(b"</mediawiki>", b"".join(articles) + b"</mediawiki>")
        run("php", HOME / "maintenance/importDump.php", input=sample)
        client = ["--no-defaults", f"--socket={sock}", "--user=root", "wiki"]
        run("mariadb", *client, "-e", PROPERTIES)
        dumps.mkdir()
        for table in ("page", "page_props", "redirect"):
            (dumps / f"wiki-{table}.sql").write_bytes(run("mariadb-dump", *client, table))
        (dumps / "wiki.xml").write_bytes(
            run("php", HOME / "maintenance/dumpBackup.php", "--current")
        )

        (tmp_path / "router.php").write_text(
            f"<?php chdir('{HOME}'); $uri = $_SERVER['REQUEST_URI'];"
            "if ($uri === '/robots.txt') { http_response_code(404); return; }"
            "require str_starts_with($uri, '/api.php') ? 'api.php' : 'index.php';"
        )
        serve(
            "php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", tmp_path / "router.php"
        )
        wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        yield url, dumps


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

    by_sql, by_xml = from_dumps(dumps, "sql"), from_dumps(dumps / "wiki.xml", "xml")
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
        assert {t for t in by_xml if by_xml[t][1] == status} == {
            t for t in by_sql if by_sql[t][1] == status
        }

    rate_policy = RatePolicy(requests_per_minute=1e6, second=0.001)
    for mapper in (
        ApiMapper(f"{url}/api.php", rate_policy),
        PageMapper(LivePages(url, rate_policy), "en"),
    ):
        answers = map_titles(titles, {}, mapper, "en").to_pylist()
        found = {a["title"]: (a["qid"], a["status"], a["entity"]) for a in answers}
        assert found == by_sql | {"No_such_page": (None, "missing", "No_such_page")}
