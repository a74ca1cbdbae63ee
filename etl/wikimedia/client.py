"""An HTTP client that keeps Wikimedia's rules: one request at a time, paced, and signed."""

import ipaddress
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.cookiejar import DefaultCookiePolicy
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from etl.errors import InputError, TransientError

log = logging.getLogger(__name__)
T = TypeVar("T")

TIMEOUT = (10, 60)
LARGEST_REPLY = 64 << 20
LONGEST_WAIT = 900
MOST_FAULTS = 5
MOST_THROTTLES = 20
WIKIMEDIA = ("wikipedia", "wikimedia", "wikidata", "wiktionary", "wikivoyage", "wikisource")


class Throttled(Exception):
    """The server asks for a pause."""


class Fault(Exception):
    """A reply that should not have been, and may not be next time."""


@dataclass(frozen=True)
class RatePolicy:
    contact: str | None = None
    """The operator's email address or web page."""
    requests_per_minute: float | None = None
    second: float = 1.0
    """The unit of the client's own pauses. What a server asks for is in real seconds."""


class Client:
    def __init__(
        self, url: str, rate_policy: RatePolicy, usual_rate: float, rests: bool = False
    ) -> None:
        """`usual_rate` is Wikimedia's limit. `rests` pauses after each slow reply."""
        parts = urlsplit(url)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        """The URL without its user and password, to build others on and to show."""
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError(f"{url!r} is not an http or https URL")
        contact = " ".join((rate_policy.contact or "").split())
        if not contact and not _is_loopback(parts.hostname):
            raise InputError(
                f"{parts.hostname} needs to know who is crawling: set `contact`, --contact "
                "or $KGEL_CONTACT to your email address or web page"
            )
        rate = rate_policy.requests_per_minute or usual_rate
        if parts.hostname.rstrip(".").removesuffix(".org").rpartition(".")[2] in WIKIMEDIA:
            rate = min(rate, usual_rate)
        self.gap, self.second, self.rests = 60 / rate, rate_policy.second, rests
        self._next = 0.0
        self.session = requests.Session()
        if parts.username is not None:
            self.session.auth = unquote(parts.username), unquote(parts.password or "")
        self.session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        signature = contact.encode("ascii", "backslashreplace").decode() or "local"
        self.session.headers["User-Agent"] = (
            f"kgel/{version('kgel')} ({signature}) python-requests/{requests.__version__}"
        )

    def fetch(self, method: str, url: str, read: Callable[[int, bytes], T], **options: Any) -> T:
        """`read` of the status and body of a 200 or a 404. It may raise Throttled or Fault too.

        Throttling can hide in the body of a 200, and retries count against the rate, so they
        happen here and not in urllib3.
        """
        faults = throttles = 0
        while True:
            time.sleep(max(0, self._next - time.monotonic()))
            started, retry_after = time.monotonic(), None
            self._next = started + self.gap
            try:
                with self.session.request(
                    method, url, timeout=TIMEOUT, stream=True, **options
                ) as reply:
                    retry_after = _seconds(reply.headers.get("Retry-After"))
                    body = _body(reply)
                if self.rests and time.monotonic() - started > 1:
                    self._next = time.monotonic() + max(5 * self.second, self.gap)
                return read(reply.status_code, body)
            except Throttled as error:
                throttles += 1
                cause, pause = str(error), min(5 * throttles, 60) * self.second
            except (Fault, requests.RequestException) as error:
                faults += 1
                cause, pause = _cause(error), 2 ** (faults - 1) * self.second
            pause = pause if retry_after is None else retry_after
            if faults >= MOST_FAULTS or throttles >= MOST_THROTTLES or pause > LONGEST_WAIT:
                raise TransientError(
                    f"{url} still fails after {faults + throttles} tries: {cause}. "
                    "The answers so far are kept; run again later"
                )
            log.warning("%s: %s; trying again in %.3g s", url, cause, pause)
            self._next = max(self._next, time.monotonic() + pause)


def _body(reply: requests.Response) -> bytes:
    status = f"HTTP {reply.status_code} {reply.reason}"
    if reply.status_code in (429, 503):
        raise Throttled(status)
    if reply.status_code >= 500 or reply.status_code == 408:
        raise Fault(status)
    if reply.status_code not in (200, 404):
        raise InputError(f"{reply.url[:200]} answered {status}")
    body = bytearray()
    for chunk in reply.iter_content(1 << 16):
        body += chunk
        if len(body) > LARGEST_REPLY:
            raise InputError(f"{reply.url[:200]} sent more than {LARGEST_REPLY >> 20} MB")
    return bytes(body)


def _seconds(retry_after: str | None) -> float | None:
    try:
        return None if retry_after is None else Retry().parse_retry_after(retry_after)
    except InvalidHeader:
        return None


def _cause(error: Exception) -> str:
    if isinstance(error, requests.Timeout):
        return "no reply in time"
    if isinstance(error, requests.exceptions.SSLError):
        return "the TLS connection failed"
    return "the connection failed" if isinstance(error, requests.RequestException) else str(error)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
