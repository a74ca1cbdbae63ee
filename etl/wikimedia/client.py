"""An HTTP client that keeps Wikimedia's rules: one request at a time, paced, and signed."""

import ipaddress
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from http import HTTPStatus
from http.cookiejar import DefaultCookiePolicy
from importlib.metadata import version
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import requests

from etl.errors import InputError, TransientError
from etl.io.retries import OutOfRetries, open_reply, status_line, with_retries

MAX_REPLY_BYTES = 64 << 20
"""Far more than any article or API reply, so that an endless one cannot fill the memory."""
CHUNK_BYTES = 1 << 16
"""How much of a reply is read at a time."""
SLOW_REPLY_SECONDS = 1
PAUSE_AFTER_SLOW_REPLY_SECONDS = 5
"""Wikimedia's robot policy asks for this pause after a slow reply from an API."""
WIKIMEDIA_DOMAINS = ("wikipedia", "wikimedia", "wikidata", "wiktionary", "wikivoyage", "wikisource")
"""The sites, less `.org`, on which no setting raises the rate above Wikimedia's limit."""


@dataclass(frozen=True)
class RatePolicy:
    """Who is crawling, and how fast."""

    contact: str | None = None
    """The operator's email address or web page. Without one, $KGEL_CONTACT is used."""
    requests_per_minute: float | None = None
    """The rate to keep to. Without one, Wikimedia's limit is used."""
    time_scale: float = 1.0
    """A factor on the client's own pauses, for tests. A wait that a server asks for is kept."""


class Client:
    """A session with the server at `url`, whose requests are paced and retried.

    `rate_limit` is the requests a minute that Wikimedia allows for this kind of server.
    """

    def __init__(
        self, url: str, rate_policy: RatePolicy, rate_limit: float, pauses_when_slow: bool = False
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(f"{url!r} is not an http or https URL")
        rate = rate_policy.requests_per_minute or rate_limit
        if _is_wikimedia(parts.hostname):
            rate = min(rate, rate_limit)

        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        """The URL without its user and password, to build others on and to show."""
        self.min_interval = 60 / rate
        """The least seconds from the start of one request to the start of the next."""
        self.time_scale = rate_policy.time_scale
        self._pauses_when_slow = pauses_when_slow
        self._session = _session(parts, _user_agent(rate_policy, parts.hostname))
        self._last_start = 0.0
        self._next_start = 0.0

    def fetch[T](
        self, method: str, url: str, parse: Callable[[int, bytes], T], **options: Any
    ) -> T:
        """Return `parse` of the status and body of a 200 or a 404, with retries.

        `parse` may raise `RequestFault` to have the request tried again. `options` go to requests.
        """

        def attempt() -> T:
            with self.open(method, url, **options) as reply:
                body = _read_body(reply)
                self._pause_if_slow()
                return parse(reply.status_code, body)

        try:
            return with_retries(attempt, url, self.time_scale)
        except OutOfRetries as error:
            raise TransientError(f"{error}. The answers so far are kept; run again later") from None

    def open(
        self, method: str, url: str, **options: Any
    ) -> AbstractContextManager[requests.Response]:
        """Wait until the pace allows a request, and make one attempt as `open_reply` does."""
        time.sleep(max(0, self._next_start - time.monotonic()))
        self._last_start = time.monotonic()
        self._next_start = self._last_start + self.min_interval
        return open_reply(self._session, method, url, **options)

    def _pause_if_slow(self) -> None:
        """Put off the next request if the last one took long."""
        now = time.monotonic()
        if self._pauses_when_slow and now - self._last_start > SLOW_REPLY_SECONDS:
            pause = PAUSE_AFTER_SLOW_REPLY_SECONDS * self.time_scale
            self._next_start = now + max(pause, self.min_interval)


def _session(url: SplitResult, user_agent: str) -> requests.Session:
    """Return a session that keeps no cookies, and logs in with the URL's user if it has one."""
    session = requests.Session()
    session.headers["User-Agent"] = user_agent
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
    if url.username is not None:
        session.auth = (unquote(url.username), unquote(url.password or ""))
    return session


def _user_agent(rate_policy: RatePolicy, host: str) -> str:
    """Return the User-Agent in Wikimedia's form. Any host but this machine needs a contact."""
    contact = rate_policy.contact or os.environ.get("KGEL_CONTACT", "")
    contact = " ".join(contact.split())
    if not contact and not _is_loopback(host):
        raise InputError(
            f"{host} needs to know who is crawling: set `contact`, --contact "
            "or $KGEL_CONTACT to your email address or web page"
        )
    signature = contact.encode("ascii", "backslashreplace").decode() or "local"
    return f"kgel/{version('kgel')} ({signature}) python-requests/{requests.__version__}"


def _read_body(reply: requests.Response) -> bytes:
    """Return the body of a 200 or a 404. Any other status is a refusal."""
    url = reply.url[:200]  # A query for many titles is too long to show whole.
    if reply.status_code not in (HTTPStatus.OK, HTTPStatus.NOT_FOUND):
        raise InputError(f"{url} answered {status_line(reply)}")
    body = bytearray()
    for chunk in reply.iter_content(CHUNK_BYTES):
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise InputError(f"{url} sent more than {MAX_REPLY_BYTES >> 20} MB")
    return bytes(body)


def _is_wikimedia(host: str) -> bool:
    return host.rstrip(".").removesuffix(".org").rpartition(".")[2] in WIKIMEDIA_DOMAINS


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
