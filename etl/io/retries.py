"""The one retry policy for HTTP: which failures are tried again, how often, and after what wait.

A server's Retry-After header is obeyed. Without one, the waits grow with each failure. This is
not left to urllib3, because an API may report throttling in the body of a 200, and because each
retry must keep to the client's pace.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import requests
import tenacity
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = (10, 60)
"""The time to connect, and the longest silence within a reply."""
MAX_FAULTS = 5
"""A server that fails this often is taken to be down, and is left to the scheduler's retry."""
MAX_THROTTLES = 20
"""A server that throttles is working, so it gets more tries than one that fails."""
THROTTLE_STEP_SECONDS = 5
"""Each throttle adds this to the wait. It is the least that Wikimedia asks for."""
MAX_THROTTLE_SECONDS = 60
"""Quotas are counted by the minute, so a longer wait gains nothing."""
MAX_WAIT_SECONDS = 900
"""If a server asks for more, giving up frees the worker."""


class RequestFault(Exception):
    """One attempt failed, and the next may not."""

    retry_after: float | None = None
    """The seconds that the server asked to be left alone for, if it did."""


class Throttled(RequestFault):
    """The server is over its quota or overloaded, and asks for a pause."""


class OutOfRetries(Exception):
    """The policy allows no more attempts. The message has their number and the last cause."""


def with_retries[T](attempt: Callable[[], T], url: str, time_scale: float = 1.0) -> T:
    """Return the result of `attempt`, calling it again while it raises `RequestFault`.

    `url` is for messages. `time_scale` multiplies the policy's own waits, but not a server's.
    """
    backoff = _Backoff(url, time_scale)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(RequestFault),
        after=backoff.count,
        wait=backoff.wait,
        stop=backoff.is_exhausted,
        before_sleep=backoff.warn,
        retry_error_callback=backoff.give_up,
    )
    return retrying(attempt)


@contextmanager
def open_reply(
    session: requests.Session, method: str, url: str, **options: Any
) -> Iterator[requests.Response]:
    """Send one request and yield its streamed reply, or raise `RequestFault` if a retry may help.

    A fault that is raised while the caller reads the reply gets the reply's Retry-After too.
    """
    retry_after = None
    try:
        with (
            _network_errors_as_faults(),
            session.request(method, url, timeout=TIMEOUT_SECONDS, stream=True, **options) as reply,
        ):
            retry_after = _retry_after(reply)
            _raise_if_retryable(reply)
            yield reply
    except RequestFault as fault:
        fault.retry_after = retry_after
        raise


def status_line(reply: requests.Response) -> str:
    """Return a reply's status for a message, such as `HTTP 403 Forbidden`."""
    return f"HTTP {reply.status_code} {reply.reason}"


@dataclass
class _Backoff:
    """The failures of one request so far, with the callbacks that tenacity runs after each."""

    url: str
    time_scale: float
    faults: int = 0
    throttles: int = 0

    def count(self, state: tenacity.RetryCallState) -> None:
        if isinstance(_last_fault(state), Throttled):
            self.throttles += 1
        else:
            self.faults += 1

    def wait(self, state: tenacity.RetryCallState) -> float:
        fault = _last_fault(state)
        if fault.retry_after is not None:
            return fault.retry_after
        if isinstance(fault, Throttled):
            seconds = min(THROTTLE_STEP_SECONDS * self.throttles, MAX_THROTTLE_SECONDS)
        else:
            seconds = 2 ** (self.faults - 1)
        return seconds * self.time_scale

    def is_exhausted(self, state: tenacity.RetryCallState) -> bool:
        return (
            self.faults >= MAX_FAULTS
            or self.throttles >= MAX_THROTTLES
            or state.upcoming_sleep > MAX_WAIT_SECONDS
        )

    def warn(self, state: tenacity.RetryCallState) -> None:
        cause = _last_fault(state)
        log.warning("%s: %s; trying again in %.3g s", self.url, cause, state.upcoming_sleep)

    def give_up(self, state: tenacity.RetryCallState) -> None:
        cause = _last_fault(state)
        raise OutOfRetries(f"{self.url} still fails after {state.attempt_number} tries: {cause}")


def _last_fault(state: tenacity.RetryCallState) -> RequestFault:
    assert state.outcome
    fault = state.outcome.exception()
    assert isinstance(fault, RequestFault)
    return fault


@contextmanager
def _network_errors_as_faults() -> Iterator[None]:
    try:
        yield
    except requests.Timeout:
        raise RequestFault("no reply in time") from None
    except requests.exceptions.SSLError:
        raise RequestFault("the TLS connection failed") from None
    except requests.RequestException:
        raise RequestFault("the connection failed") from None


def _raise_if_retryable(reply: requests.Response) -> None:
    status = reply.status_code
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        raise Throttled(status_line(reply))
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
        raise RequestFault(status_line(reply))


def _retry_after(reply: requests.Response) -> float | None:
    """Return the Retry-After header in seconds, whether it is a number or a date."""
    header = reply.headers.get("Retry-After")
    try:
        return None if header is None else Retry().parse_retry_after(header)
    except InvalidHeader:
        return None
