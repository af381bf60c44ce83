"""Merges the logs of several pods into one stream, sorted by timestamp."""

import asyncio
import contextlib
import heapq
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO

from rankwire.client.api import BAD_REQUEST, FORBIDDEN, NOT_FOUND, ApiError, Cluster
from rankwire.logs.pod_log import PodLog
from rankwire.logs.read import TIMESTAMP_BYTES, ProgressFrame

_MAX_CONCURRENT_DOWNLOADS = 16
_SPOOL_READ_BYTES = 4096
# Lines of different pods arrive out of order, so they are buffered and sorted before they are written.
_FLUSH_INTERVAL_SECONDS = 0.25
_MAX_BUFFER_BYTES = 1024 * 1024

# A log's label, and one of its lines.
type LabeledLine = tuple[str, bytes]
# A line's timestamp, the index of its log, and the line. The tuples sort in output order.
type _MergeEntry = tuple[bytes, int, bytes]


class LogMerger:
    """Writes several logs as one stream: existing lines through a temporary file, and new lines as they arrive."""

    def __init__(
        self,
        cluster: Cluster,
        write_lines: Callable[[Iterable[LabeledLine]], None],
        on_read_error: Callable[[PodLog, ApiError], None],
    ) -> None:
        """Create a merger that passes output to `write_lines`, and each unreadable log to `on_read_error`."""
        self._cluster = cluster
        self._write_lines = write_lines
        self._on_read_error = on_read_error
        self._stream_tasks: dict[PodLog, asyncio.Task[None]] = {}
        self._buffers: dict[str, list[LabeledLine]] = {}  # by label
        self._buffered_bytes = 0

    async def write_existing_lines(self, logs: Iterable[PodLog], tail: int | None = None) -> None:
        """Write the unread lines of `logs`, or only the last `tail` lines of each log if `tail` is not None."""
        unread_logs = [log for log in logs if log.can_have_unread_lines]
        semaphore = asyncio.Semaphore(_MAX_CONCURRENT_DOWNLOADS)
        with tempfile.TemporaryFile() as spool:

            async def download_log(log_index: int, log: PodLog) -> Iterator[_MergeEntry]:
                async with semaphore:
                    with tempfile.TemporaryFile() as log_file, self._handle_read_errors(log):
                        try:
                            async for lines in log.read_new_lines(self._cluster, tail=tail, follow=False):
                                log_file.write(b"\n".join([*lines, b""]))
                        finally:
                            start_offset = spool.tell()
                            log_file.seek(0)
                            shutil.copyfileobj(log_file, spool)
                    return _read_spool(spool, log_index, start_offset=start_offset, end_offset=spool.tell())

            downloads = [asyncio.create_task(download_log(index, log)) for index, log in enumerate(unread_logs)]
            entries = heapq.merge(*await _gather_or_cancel(downloads))
            self._write_lines((unread_logs[log_index].label, line) for _, log_index, line in entries)

    async def follow_logs(self, logs: Iterable[PodLog], duration: float) -> None:
        """Write the new lines of `logs` for `duration` seconds. The streams stay open for the next call."""
        for log in logs:
            if log.can_have_unread_lines and log not in self._stream_tasks:
                self._stream_tasks[log] = asyncio.create_task(self._stream_log(log))
        for _ in range(round(duration / _FLUSH_INTERVAL_SECONDS)):
            await asyncio.sleep(_FLUSH_INTERVAL_SECONDS)
            self._flush_buffers()
            for log in [log for log, task in self._stream_tasks.items() if task.done()]:
                self._stream_tasks.pop(log).result()

    async def close_streams(self) -> None:
        """Close the streams that `follow_logs` opened, and write the buffered lines."""
        for task in self._stream_tasks.values():
            task.cancel()
        await asyncio.gather(*self._stream_tasks.values(), return_exceptions=True)
        self._stream_tasks.clear()
        self._flush_buffers()

    async def _stream_log(self, log: PodLog) -> None:
        with self._handle_read_errors(log, will_retry=True):
            async for lines in log.read_new_lines(self._cluster, tail=None, follow=True):
                buffer = self._buffers.setdefault(log.label, [])
                if buffer and isinstance(buffer[-1][1], ProgressFrame):
                    buffer.pop()
                buffer.extend((log.label, line) for line in lines)
                self._buffered_bytes += sum(map(len, lines))
                if self._buffered_bytes > _MAX_BUFFER_BYTES:
                    self._flush_buffers()

    def _flush_buffers(self) -> None:
        buffers = self._buffers
        self._buffers = {}
        self._buffered_bytes = 0
        self._write_lines(heapq.merge(*buffers.values(), key=_get_timestamp))

    @contextlib.contextmanager
    def _handle_read_errors(self, log: PodLog, *, will_retry: bool = False) -> Iterator[None]:
        """Suppress API errors of `log` other than 403, so that one failed node does not end the other logs."""
        try:
            yield
        except ApiError as error:
            if error.status == FORBIDDEN:
                raise
            # 400 means that the container has not started, and 404 that the pod was deleted.
            if not will_retry and error.status not in (BAD_REQUEST, NOT_FOUND):
                self._on_read_error(log, error)


def _get_timestamp(labeled_line: LabeledLine) -> bytes:
    _, line = labeled_line
    return line[:TIMESTAMP_BYTES]


async def _gather_or_cancel[T](tasks: Sequence[asyncio.Task[T]]) -> list[T]:
    """Return the results of `tasks`. If one task raises, cancel and await the others first."""
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _read_spool(spool: IO[bytes], log_index: int, *, start_offset: int, end_offset: int) -> Iterator[_MergeEntry]:
    """Yield the lines of `spool` from `start_offset` to `end_offset`. Other iterators may seek between reads."""
    offset = start_offset
    while offset < end_offset:
        spool.seek(offset)
        lines = spool.readlines(min(_SPOOL_READ_BYTES, end_offset - offset) - 1)
        offset = spool.tell()
        yield from ((line[:TIMESTAMP_BYTES], log_index, line[:-1]) for line in lines)
