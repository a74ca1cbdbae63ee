"""Tell someone of a failed run, a failed check or a refused promotion."""

import html
import json
import logging
import subprocess
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Literal

from kgel.config.settings import Alerts

log = logging.getLogger("kgel")
TIMEOUT_SECONDS = 20
"""For the webhook, and again for the command. The run waits for them."""
_STANDARD_ERROR = 2
"""Its file descriptor, which is there even where `sys.stderr` has been replaced."""
Event = Literal["run_failed", "check_failed", "promotion_refused"]


@dataclass(frozen=True)
class Alert:
    """What happened, where and why."""

    event: Event
    project: str
    run_id: str
    stage: str
    cause: str

    def as_json(self) -> bytes:
        """Return its fields, and all of them as a sentence in `text`, which chat services show."""
        what = self.event.replace("_", " ")
        text = f"kgel, {self.project}: {what} at {self.stage} of run {self.run_id}: {self.cause}"
        # A cause may quote a user's file, and chat services read <...> as a link or a mention.
        return json.dumps(asdict(self) | {"text": html.escape(text, quote=False)}).encode()


def send(alert: Alert, settings: Alerts) -> None:
    """Send an alert by each way that is set. One that fails is logged, and fails nothing."""
    body = alert.as_json()
    if settings.webhook and (fault := _post(settings.webhook, body)):
        log.warning("the alert was not sent to alerts.webhook: %s", fault)
    if settings.command and (fault := _run(settings.command, settings.folder, body)):
        log.warning("the alert was not sent to alerts.command: %s", fault)


def _post(url: str, body: bytes) -> str | None:
    """Post JSON. Return what went wrong, if anything, and never the URL, which is a secret."""
    import requests

    headers = {"Content-Type": "application/json"}
    try:
        with requests.post(
            url, body, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as reply:
            is_accepted = reply.status_code < HTTPStatus.MULTIPLE_CHOICES
            return None if is_accepted else f"HTTP {reply.status_code}"
    except (OSError, ValueError) as error:
        return type(error).__name__


def _run(command: tuple[str, ...], folder: str, body: bytes) -> str | None:
    """Run a command, whose output goes to the log. Return what went wrong, if anything."""
    try:
        process = subprocess.run(
            command, input=body, cwd=folder, stdout=_STANDARD_ERROR, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"it ran for over {TIMEOUT_SECONDS} s"
    except OSError as error:
        return error.strerror
    except ValueError as error:
        return str(error)
    return f"it ended with status {process.returncode}" if process.returncode else None
