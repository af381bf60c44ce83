"""Reads a container's log as timestamped lines, in memory that is independent of the log's size."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

from rankwire.client.api import ApiError, Cluster
from rankwire.kube import kinds

# The length of an RFC 3339 timestamp in UTC with nine decimals. The length is fixed, so timestamps sort as bytes.
TIMESTAMP_BYTES = 30
# The length of a timestamp up to its decimal point, and up to its time zone.
WHOLE_SECONDS_BYTES = 19
_ZONE_OFFSET = TIMESTAMP_BYTES - 1
_EPOCH_TIMESTAMP = b"1970-01-01T00:00:00.000000000Z"
_PROGRESS_PATTERN = re.compile(rb"\d%|it/s|s/it|ETA")
# A longer line is split.
_MAX_LINE_BYTES = 64 * 1024
# The API server itself waits 30 s for a connection to the kubelet of a dead node.
_RESPONSE_TIMEOUT_SECONDS = 5
_READ_TIMEOUT_SECONDS = 30
_FOLLOW_READ_TIMEOUT_SECONDS = 600


class PartialLine(bytes):
    """A line whose newline has not been read. A later line with the same timestamp continues it."""


class ProgressFrame(PartialLine):
    """The latest complete frame of a progress bar whose line has not ended. The next line supersedes it."""


class LogSource(NamedTuple):
    """The current or the previous run of one container."""

    namespace: str
    pod_name: str
    container_name: str
    is_previous: bool = False
    node: str = ""


async def read_lines(cluster: Cluster, source: LogSource, options: Mapping[str, str]) -> AsyncGenerator[list[bytes]]:
    """Yield the log of `source` in batches of lines, with `options` as additional query parameters.

    Each line is a UTC timestamp, a space and the text, without a newline. With `follow`, a batch may end with a
    `ProgressFrame`. containerd writes a line without a newline to the log only in pieces of 16 KiB.
    """
    path = kinds.POD.build_path(source.namespace, source.pod_name) + "/log"
    query = {
        "timestamps": "true",
        "container": source.container_name,
        "previous": str(source.is_previous).lower(),
        **options,
    }
    read_timeout = _FOLLOW_READ_TIMEOUT_SECONDS if "follow" in options else _READ_TIMEOUT_SECONDS
    partial_line = b""
    last_timestamp = _EPOCH_TIMESTAMP
    async with contextlib.aclosing(cluster.stream_chunks(path, query, read_timeout)) as chunks:
        # With `follow`, the log may be idle. With `sinceTime`, the kubelet first scans the log up to that time.
        response_timeout = None if options.keys() & {"follow", "sinceTime"} else _RESPONSE_TIMEOUT_SECONDS
        while (chunk := await _read_chunk(chunks, response_timeout)) is not None:
            response_timeout = None
            *lines, partial_line = (partial_line + chunk).split(b"\n")
            partial_line, latest_frame = _compact_progress_bar(partial_line)
            if len(partial_line) > _MAX_LINE_BYTES:
                lines.append(partial_line)
                partial_line = b""
            for index, line in enumerate(lines):
                # This test for a UTC timestamp is inline because it runs once for every line.
                if (
                    line[_ZONE_OFFSET : TIMESTAMP_BYTES + 1] != b"Z "
                    or line[WHOLE_SECONDS_BYTES : WHOLE_SECONDS_BYTES + 1] != b"."
                ):
                    default_timestamp = lines[index - 1][:TIMESTAMP_BYTES] if index else last_timestamp
                    lines[index] = _normalize_timestamp(line, default_timestamp)
            if lines:
                last_timestamp = lines[-1][:TIMESTAMP_BYTES]
            if latest_frame and partial_line and "follow" in options:
                timestamp = _normalize_timestamp(partial_line, last_timestamp)[: TIMESTAMP_BYTES + 1]
                lines.append(ProgressFrame(timestamp + latest_frame))
            if lines:
                yield lines
    if partial_line:
        yield [PartialLine(_normalize_timestamp(partial_line, last_timestamp))]


def _compact_progress_bar(partial_line: bytes) -> tuple[bytes, bytes]:
    """Return `partial_line` without its overwritten frames, and its latest complete frame if that shows progress."""
    if partial_line.count(b"\r") < 2:
        return partial_line, b""
    first_frame, *frames, incomplete_frame = partial_line.split(b"\r")  # the first frame has the timestamp
    frames = _omit_overwritten_frames(frames)
    latest_frame = frames[-1] if frames and _PROGRESS_PATTERN.search(frames[-1]) else b""
    return b"\r".join([first_frame, *frames, incomplete_frame]), latest_frame


def _omit_overwritten_frames(frames: list[bytes]) -> list[bytes]:
    """Omit each of `frames` that is empty, or that shows progress and precedes another frame that does."""
    frames = [frame for frame in frames if frame]
    is_progress = [bool(_PROGRESS_PATTERN.search(frame)) for frame in frames]
    return [frame for index, frame in enumerate(frames) if is_progress[index : index + 2] != [True, True]]


async def _read_chunk(chunks: AsyncGenerator[bytes], timeout_seconds: float | None) -> bytes | None:
    try:
        return await asyncio.wait_for(anext(chunks, None), timeout_seconds)
    except TimeoutError:
        raise ApiError(HTTPStatus.GATEWAY_TIMEOUT, f"the kubelet did not respond in {timeout_seconds} s") from None


def _normalize_timestamp(line: bytes, default_timestamp: bytes) -> bytes:
    """Convert the timestamp of `line` from the node's time zone to UTC.

    Prepend `default_timestamp` if `line` has no timestamp, as the continuation of a split line has none.
    """
    timestamp, _, text = line.partition(b" ")
    whole_seconds = timestamp[:WHOLE_SECONDS_BYTES]
    fraction = timestamp[WHOLE_SECONDS_BYTES:_ZONE_OFFSET]
    zone = timestamp[_ZONE_OFFSET:]
    try:
        local_time = datetime.strptime((whole_seconds + zone).decode(), "%Y-%m-%dT%H:%M:%S%z")
        return f"{local_time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}".encode() + fraction + b"Z " + text
    except ValueError, OverflowError:
        return default_timestamp + b" " + line


def parse_line_time(line: bytes) -> float:
    """Return the timestamp of `line` as Unix time, or 0 if the timestamp is invalid."""
    try:
        return datetime.fromisoformat(line[:TIMESTAMP_BYTES].decode()).timestamp()
    except ValueError:
        return 0.0


def decode_line_text(line: bytes) -> str:
    """Decode the text of `line` after its timestamp, escaping bytes that are not valid UTF-8.

    Omit the frames of a progress bar that a later frame overwrites.
    """
    text = line[TIMESTAMP_BYTES + 1 :]
    if b"\r" in text:
        text = b"\r".join(_omit_overwritten_frames(text.split(b"\r")))
    return text.decode(errors="backslashreplace")
