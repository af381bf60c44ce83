"""Delivery of the latest status to the controller, from a thread. `status.py` describes the protocol."""

from __future__ import annotations

import threading
import time
from typing import Callable

from . import notices
from .config import Config
from .status import MAX_STATUS_BYTES, REPORT_PATH, SupervisorStatus, encode_status, parse_status

# Short, because the Service may still route to a controller replica on a dead node.
_REQUEST_TIMEOUT_SECONDS = 2.0
_MIN_BACKOFF_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 30.0
# A pod that is lost or needs a replacement is reported more often, because recovery waits for the report.
_MAX_URGENT_BACKOFF_SECONDS = 1.0
_FAILURE_LOG_DELAY_SECONDS = 60.0


class Reporter:
    """Sends the latest published status until the controller accepts it. The callbacks run in the reporter's thread."""

    def __init__(
        self, config: Config, *, on_answer: Callable[[SupervisorStatus | None], None], log: Callable[[str], None]
    ) -> None:
        self._config = config
        self._on_answer = on_answer
        self._log = log
        self._condition = threading.Condition()
        self._pending_status: SupervisorStatus | None = None
        self._thread: threading.Thread | None = None

    def publish(self, status: SupervisorStatus) -> None:
        """Replace the pending status with `status`, without blocking."""
        with self._condition:
            self._pending_status = status
            self._condition.notify_all()
        if self._thread is None:
            self._thread = threading.Thread(target=self._send_forever, daemon=True)
            self._thread.start()

    def flush(self, timeout: float) -> None:
        """Wait up to `timeout` seconds until the controller has accepted the latest status."""
        with self._condition:
            self._condition.wait_for(lambda: self._pending_status is None, timeout)

    def _send_forever(self) -> None:
        while True:
            with self._condition:
                status = self._condition.wait_for(lambda: self._pending_status)
            if status:
                self._send_until_accepted_or_replaced(status)

    def _send_until_accepted_or_replaced(self, status: SupervisorStatus) -> None:
        from http.client import HTTPException  # deferred, because most members never send a report

        backoff = _MIN_BACKOFF_SECONDS
        max_backoff = _MAX_URGENT_BACKOFF_SECONDS if status.lost_pods or status.replacements else _MAX_BACKOFF_SECONDS
        log_time: float | None = time.monotonic() + _FAILURE_LOG_DELAY_SECONDS
        while self._pending_status is status:
            try:
                self._on_answer(self._post_status(status))
            except (OSError, ValueError, HTTPException) as error:
                if log_time and time.monotonic() > log_time:
                    log_time = None
                    self._log(
                        f"{notices.PREFIX}cannot report to {self._config.report_url}: {error}; restarts in place "
                        "still work, but replacing pods needs the controller, so check the NetworkPolicies"
                    )
                with self._condition:
                    self._condition.wait_for(lambda: self._pending_status is not status, backoff)
                backoff = min(2 * backoff, max_backoff)
            else:
                with self._condition:
                    if self._pending_status is status:
                        self._pending_status = None
                        self._condition.notify_all()

    def _post_status(self, status: SupervisorStatus) -> SupervisorStatus | None:
        from http.client import HTTPConnection  # unlike urllib, this ignores the container's proxy variables
        from urllib.parse import urlsplit

        url = urlsplit(self._config.report_url)
        with open(self._config.report_token_file) as token_file:
            headers = {"Authorization": f"Bearer {token_file.read().strip()}", "Content-Type": "application/json"}
        connection = HTTPConnection(url.netloc, timeout=_REQUEST_TIMEOUT_SECONDS)
        try:
            connection.request("POST", url.path.rstrip("/") + REPORT_PATH, encode_status(status), headers)
            response = connection.getresponse()
            body = response.read(MAX_STATUS_BYTES + 1)
        finally:
            connection.close()
        if response.status != 200:
            raise ValueError(f"the answer has HTTP status {response.status}")
        return None if body.strip() == b"null" else parse_status(body)
