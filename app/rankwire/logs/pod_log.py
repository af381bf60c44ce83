"""Reads one container's log incrementally, across reconnections and container restarts."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from rankwire.client.api import ApiError, Cluster
from rankwire.logs.read import TIMESTAMP_BYTES, WHOLE_SECONDS_BYTES, LogSource, PartialLine, read_lines
from rankwire.status.pods import ContainerStatus


@dataclass(eq=False)
class PodLog:
    """One container's log, and the read position in that log."""

    source: LogSource
    label: str
    container: ContainerStatus
    _last_line: bytes = b""
    _status_at_eof: ContainerStatus | None = None  # `container` when the log was last read to its end
    _seen_restart_count: int = 0  # `container.restart_count` when the last read began

    @property
    def has_container_run(self) -> bool:
        return bool(self.container.last_state or self.container.state.keys() - {"waiting"})

    @property
    def can_have_unread_lines(self) -> bool:
        return self.has_container_run and (self.container != self._status_at_eof or "running" in self.container.state)

    async def read_new_lines(self, cluster: Cluster, *, tail: int | None, follow: bool) -> AsyncIterator[list[bytes]]:
        """Yield batches of the unread lines, or of only the last `tail` lines if `tail` is not None."""
        container = self.container
        # While a container waits to restart, its last run is both the current and the previous one.
        if container.restart_count > self._seen_restart_count and "waiting" not in container.state and tail is None:
            previous_source = self.source._replace(is_previous=True)
            with contextlib.suppress(ApiError):  # the kubelet may have removed the previous log
                async for lines in self._read_after_last_line(cluster, previous_source, {}):
                    yield lines
        self._seen_restart_count = container.restart_count
        options = {"follow": "true"} if follow else {}
        if tail is not None:
            options["tailLines"] = str(tail or 1)  # if `tail` is 0, one line is still read to set the read position
        async for lines in self._read_after_last_line(cluster, self.source, options):
            yield lines if tail != 0 else []
        self._status_at_eof = container

    async def _read_after_last_line(
        self, cluster: Cluster, source: LogSource, options: dict[str, str]
    ) -> AsyncIterator[list[bytes]]:
        """Yield the lines of `source` after `_last_line`. `sinceTime` has whole seconds, so skip repeated lines."""
        marker = self._last_line  # empty once the repeated lines have been skipped
        if marker:
            options = options | {"sinceTime": f"{marker[:WHOLE_SECONDS_BYTES].decode(errors='replace')}Z"}
        async for lines in read_lines(cluster, source, options):
            skip_count = 0
            while marker and skip_count < len(lines):
                line = lines[skip_count]
                is_newer = _is_newer(line, marker)
                if not is_newer:
                    skip_count += 1
                if is_newer or line == marker:
                    marker = b""
            if skip_count < len(lines):
                self._last_line = lines[-1]
                yield lines[skip_count:]


def _is_newer(line: bytes, marker: bytes) -> bool:
    """Return whether `line` is later than `marker`, or continues `marker` if that line had not ended."""
    if line[:TIMESTAMP_BYTES] == marker[:TIMESTAMP_BYTES]:
        return isinstance(marker, PartialLine) and line != marker
    return line[:TIMESTAMP_BYTES] > marker[:TIMESTAMP_BYTES]
