"""Download a wiki's dated dump: wait until it is complete, resume each file, and check it."""

import hashlib
import json
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import requests

from etl.errors import InputError, TransientError
from etl.io.retries import OutOfRetries, RequestFault, status_line, with_retries
from etl.wikimedia.client import CHUNK_BYTES, Client, RatePolicy

log = logging.getLogger(__name__)
JOBS = ("pagetable", "pagepropstable", "redirecttable", "articlesdump")
"""The jobs of `dumpstatus.json` whose files are downloaded."""
REQUESTS_PER_MINUTE = 600
"""As for article HTML. Wikimedia limits this server's connections, and kgel opens one."""
POLL_SECONDS = 600
"""The time between looks at an unfinished dump, which takes hours or days."""
_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


@dataclass(frozen=True)
class DumpFile:
    """One file of a dump as the server announces it, which is a row of the view `dumps`."""

    wiki: str
    date: str
    file: str
    url: str
    bytes: int
    sha1: str


class DumpServer:
    """The dumps of `wiki`, such as `simplewiki`, on the server at `url`."""

    def __init__(self, url: str, wiki: str, rate_policy: RatePolicy) -> None:
        self.client = Client(url, rate_policy, REQUESTS_PER_MINUTE)
        self.wiki = wiki
        self.url = f"{self.client.url.rstrip('/')}/{wiki}"

    def files(self, date: str, wait_seconds: float) -> list[DumpFile]:
        """Return the files of the dump of `date`, or of the `latest`, once it is complete."""
        deadline = time.monotonic() + wait_seconds
        while True:
            if date == "latest":
                files = self._newest_complete_files()
            else:
                files = self._complete_files(date, must_exist=True)
            if files:
                return files
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                raise TransientError(
                    f"the dump {self.url}/{date} is not complete yet: run again later"
                )
            log.info("waiting for the dump %s/%s to be complete", self.url, date)
            time.sleep(min(POLL_SECONDS * self.client.time_scale, seconds_left))

    def fetch(self, file: DumpFile, folder: Path, report: Callable[[int], None]) -> Path:
        """Download a file into `folder`, unless it is there and intact, and return its path.

        `report` is told the bytes so far.
        """
        target = folder / file.file
        if target.exists() and _sha1(target) == file.sha1:
            return target
        target.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{file.file}.partial"
        partial.touch()
        try:
            # The count of failures starts again whenever the file has grown.
            while _size(partial) < file.bytes:
                with_retries(
                    lambda: self._resume(file, partial, report), file.url, self.client.time_scale
                )
        except OutOfRetries:
            raise TransientError(
                f"{file.url} stops at byte {_size(partial):,}: run again to go on from there"
            ) from None
        if _sha1(partial) != file.sha1:
            partial.unlink()
            raise TransientError(
                f"{file.url} is corrupt: its SHA-1 is not the one that was announced"
            )
        return partial.rename(target)

    def _resume(self, file: DumpFile, partial: Path, report: Callable[[int], None]) -> None:
        """Ask once for the rest of a file. Raise `RequestFault` only if it does not grow."""
        start = _size(partial)
        headers = {"Range": f"bytes={start}-", "Accept-Encoding": "identity"}
        try:
            with self.client.open("GET", file.url, headers=headers) as reply:
                _save(reply, file, partial, report)
                if _size(partial) <= start:
                    raise RequestFault("the reply adds nothing to the file")
        except RequestFault as fault:
            if _size(partial) <= start:
                raise
            log.warning("%s: %s; going on from byte %d", file.url, fault, _size(partial))

    def _dates(self) -> list[str]:
        """Return the dates of the wiki's dumps, newest first."""
        listing = self.client.fetch("GET", f"{self.url}/", lambda _, body: body)
        dates = {date.decode() for date in re.findall(rb'href="(\d{8})/?"', listing)}
        if not dates:
            raise InputError(
                f"{self.url}/ lists no dumps: is {self.wiki} a wiki's name, such as simplewiki?"
            )
        return sorted(dates, reverse=True)

    def _newest_complete_files(self) -> list[DumpFile]:
        for date in self._dates():
            if files := self._complete_files(date, must_exist=False):
                return files
        return []

    def _complete_files(self, date: str, must_exist: bool) -> list[DumpFile]:
        """Return the files of the dump of `date`, or none if it is not complete."""
        url = f"{self.url}/{date}/dumpstatus.json"

        def parse(status: int, body: bytes) -> list[DumpFile]:
            if status == HTTPStatus.NOT_FOUND:
                if not must_exist:
                    return []
                raise InputError(f"{url} does not exist; the dates are {', '.join(self._dates())}")
            try:
                return self._files_in_status(body, date)
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise RequestFault(f"the status is not as expected: {error!r}") from None

        return self.client.fetch("GET", url, parse)

    def _files_in_status(self, status_json: bytes, date: str) -> list[DumpFile]:
        all_jobs = json.loads(status_json)["jobs"]
        jobs = [all_jobs[name] for name in JOBS]
        if any(job["status"] != "done" for job in jobs):
            return []
        files = []
        for job in jobs:
            for name, entry in sorted(job["files"].items()):
                _require_plain_name(name)
                url = f"{self.url}/{date}/{name}"
                files.append(
                    DumpFile(self.wiki, date, name, url, int(entry["size"]), entry["sha1"])
                )
        return files


def _save(
    reply: requests.Response, file: DumpFile, partial: Path, report: Callable[[int], None]
) -> None:
    """Append a reply's body to `partial`, or start it again if the server ignored the range."""
    if reply.status_code in _REFUSALS:
        raise InputError(f"{file.url} answered HTTP {reply.status_code}")
    if not reply.ok:
        raise RequestFault(status_line(reply))
    is_range = reply.status_code == HTTPStatus.PARTIAL_CONTENT
    with partial.open("ab" if is_range else "wb") as stream:
        for chunk in reply.iter_content(CHUNK_BYTES):
            stream.write(chunk)
            report(stream.tell())
            if stream.tell() > file.bytes:
                break


def _require_plain_name(name: str) -> None:
    """Refuse a name that could lead out of the download's folder."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"the server names a file {name!r}, which is not a plain file name")


def _size(path: Path) -> int:
    return path.stat().st_size


def _sha1(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()
