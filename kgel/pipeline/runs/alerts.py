"""Tell someone of a failed run, a failed check or a refused promotion."""

import html
import json
import logging
import subprocess
from dataclasses import asdict, dataclass
from typing import Literal

from kgel.config.settings import Alerts

log = logging.getLogger("kgel")
TIMEOUT_SECONDS = 20
"""For the webhook, and again for the command. The run waits for them."""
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
    if settings.webhook and (fault := _post(settings.webhook, alert.as_json())):
        log.warning("the alert was not sent to alerts.webhook: %s", fault)
    if settings.command and (fault := _run(settings.command, settings.folder, alert.as_json())):
        log.warning("the alert was not sent to alerts.command: %s", fault)


def _post(url: str, body: bytes) -> str | None:
    """Return what went wrong, if anything, and never the URL, which is a secret."""
    import requests

    headers = {"Content-Type": "application/json"}
    try:
        with requests.post(
            url, body, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as reply:
            return f"HTTP {reply.status_code}" if reply.status_code >= 300 else None
    except (OSError, ValueError) as error:
        return type(error).__name__


def _run(command: tuple[str, ...], folder: str, body: bytes) -> str | None:
    """Return what went wrong, if anything. The command's output goes to the log."""
    try:
        done = subprocess.run(command, input=body, cwd=folder, stdout=2, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it ran for over {TIMEOUT_SECONDS} s"
    except OSError as error:
        return error.strerror
    except ValueError as error:
        return str(error)
    return f"it ended with status {done.returncode}" if done.returncode else None
