"""Download a wiki's dated dump: when it is complete, from where it stopped, and checked."""

import hashlib
import json
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import requests

from etl.errors import InputError, TransientError
from etl.wikimedia.client import MOST_FAULTS, TIMEOUT, Client, Fault, RatePolicy

log = logging.getLogger(__name__)
JOBS = ("pagetable", "pagepropstable", "redirecttable", "articlesdump")
REQUESTS_PER_MINUTE = 600
POLL_SECONDS = 600


@dataclass(frozen=True)
class DumpFile:
    wiki: str
    date: str
    file: str
    url: str
    bytes: int
    sha1: str


class DumpServer:
    def __init__(self, url: str, wiki: str, rate_policy: RatePolicy) -> None:
        self.client = Client(url, rate_policy, REQUESTS_PER_MINUTE)
        self.wiki = wiki
        self.home = f"{self.client.url.rstrip('/')}/{wiki}"

    def files(self, date: str, wait_seconds: float) -> list[DumpFile]:
        """Of the newest complete dump; or of that of `date`, once it is complete."""
        deadline, second = time.monotonic() + wait_seconds, self.client.second
        while True:
            for day in self._dates() if date == "latest" else [date]:
                if files := self._complete(day, must_exist=date != "latest"):
                    return files
            if time.monotonic() >= deadline:
                raise TransientError(
                    f"the dump {self.home}/{date} is not complete yet: run again later"
                )
            log.info("waiting for the dump %s/%s to be complete", self.home, date)
            time.sleep(min(POLL_SECONDS * second, max(deadline - time.monotonic(), 0)))

    def fetch(self, wanted: DumpFile, folder: Path, report: Callable[[int], None]) -> Path:
        """A file that is already in `folder` is kept if its checksum is right."""
        target, partial = folder / wanted.file, folder / f"{wanted.file}.partial"
        if target.exists() and _sha1(target) == wanted.sha1:
            return target
        target.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        partial.touch()
        faults = 0
        while (before := partial.stat().st_size) < wanted.bytes:
            try:
                self._append(wanted, partial, report)
            except requests.RequestException as error:
                log.warning("%s: %s", wanted.url, type(error).__name__)
            faults = 0 if partial.stat().st_size > before else faults + 1
            if faults >= MOST_FAULTS:
                raise TransientError(
                    f"{wanted.url} stops at byte {before:,}: run again to go on from there"
                )
            time.sleep(faults * 5 * self.client.second)
        if _sha1(partial) != wanted.sha1:
            partial.unlink()
            raise TransientError(
                f"{wanted.url} is corrupt: its SHA-1 is not the one that was announced"
            )
        return partial.rename(target)

    def _append(self, wanted: DumpFile, partial: Path, report: Callable[[int], None]) -> None:
        headers = {"Range": f"bytes={partial.stat().st_size}-", "Accept-Encoding": "identity"}
        with self.client.session.get(
            wanted.url, headers=headers, stream=True, timeout=TIMEOUT
        ) as reply:
            if reply.status_code in (401, 403, 404):
                raise InputError(f"{wanted.url} answered HTTP {reply.status_code}")
            reply.raise_for_status()
            with partial.open("ab" if reply.status_code == 206 else "wb") as file:
                for chunk in reply.iter_content(1 << 16):
                    file.write(chunk)
                    report(file.tell())
                    if file.tell() > wanted.bytes:
                        break

    def _dates(self) -> list[str]:
        listing = self.client.fetch("GET", f"{self.home}/", lambda _, body: body)
        if not (dates := set(re.findall(rb'href="(\d{8})/?"', listing))):
            raise InputError(
                f"{self.home}/ lists no dumps: is {self.wiki} a wiki's name, such as simplewiki?"
            )
        return sorted((date.decode() for date in dates), reverse=True)

    def _complete(self, date: str, must_exist: bool) -> list[DumpFile]:
        url = f"{self.home}/{date}/dumpstatus.json"

        def read(status: int, body: bytes) -> list[DumpFile]:
            if status == 404 and must_exist:
                raise InputError(f"{url} does not exist; the dates are {', '.join(self._dates())}")
            try:
                jobs = [json.loads(body)["jobs"][name] for name in JOBS] if status == 200 else []
                if any(job["status"] != "done" for job in jobs):
                    return []
                return [
                    DumpFile(
                        self.wiki,
                        date,
                        _plain(name),
                        f"{self.home}/{date}/{name}",
                        int(about["size"]),
                        about["sha1"],
                    )
                    for job in jobs
                    for name, about in sorted(job["files"].items())
                ]
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise Fault(f"the status is not as expected: {error!r}") from None

        return self.client.fetch("GET", url, read)


def _plain(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"the server names a file {name!r}, which is not a plain file name")
    return name


def _sha1(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()
