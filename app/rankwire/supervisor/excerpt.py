"""Selection of the lines of a command's output that explain its failure. This module does no I/O."""

from __future__ import annotations

import re

# The last line of a traceback, which torch prefixes with the rank.
EXCEPTION_PATTERN = re.compile(rb"(\[\w+\]: ?)*[\w.]*(Error|Exception)(:|\r|$)")
_MAX_LINE_COUNT = 12
_MAX_LINE_BYTES = 200
_TRACEBACK_HEADER = b"Traceback (most recent call last)"
# After an exception, these introduce another traceback of the same failure. The first is from torch's DataLoader.
_CONTINUATION_MARKERS = (b"Original Traceback", b"During handling of the above", b"was the direct cause")
_MAX_LINES_TO_CONTINUATION = 3
_LIBRARY_FRAME_PATTERN = re.compile(rb'File "(<frozen|.*/(site-packages|dist-packages|lib/python[\d.]+)/)')
_CONTROL_SEQUENCE_PATTERN = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f]")
_CARET_LINE_PATTERN = re.compile(rb"(\[\w+\]: ?)*[\s^~]*$")


def select_error_lines(output_before_error: bytes, output_from_error: bytes) -> tuple[str, ...]:
    """Return the traceback that ends at the first error and its continuations, or else the last lines before it."""
    lines = _split_lines(output_before_error)
    error_lines = _split_lines(output_from_error)
    header_indexes = [index for index, line in enumerate(lines) if _TRACEBACK_HEADER in line]
    if error_lines and header_indexes:
        lines = lines[header_indexes[-1] :]
    lines += error_lines[: _find_error_end(error_lines)]
    if len(lines) > _MAX_LINE_COUNT:
        lines = _omit_library_frames(lines)
    return tuple(line[:_MAX_LINE_BYTES].decode(errors="replace") for line in lines[-_MAX_LINE_COUNT:])


def _split_lines(output: bytes) -> list[bytes]:
    """Return the lines as a terminal shows them, without blank lines and the carets of a traceback."""
    visible_lines = (line.rstrip().rpartition(b"\r")[2] for line in output.split(b"\n"))
    lines = (_CONTROL_SEQUENCE_PATTERN.sub(b"", line) for line in visible_lines)
    return [line for line in lines if not _CARET_LINE_PATTERN.match(line)]


def _find_error_end(lines: list[bytes]) -> int:
    """Return the number of lines up to the last exception that continues the error in the first line."""
    end = 1
    is_continued = False
    for index, line in enumerate(lines[1:], 1):
        if is_continued and EXCEPTION_PATTERN.match(line):
            end = index + 1
            is_continued = False
        elif not is_continued:
            if index >= end + _MAX_LINES_TO_CONTINUATION:
                break
            is_continued = any(marker in line for marker in _CONTINUATION_MARKERS)
    return end


def _omit_library_frames(lines: list[bytes]) -> list[bytes]:
    """Omit the frames of installed packages with their source lines, except the innermost frame."""
    frame_indexes = [index for index, line in enumerate(lines) if b'File "' in line]
    omitted_indexes = set()
    for index in frame_indexes[:-1]:
        if _LIBRARY_FRAME_PATTERN.search(lines[index]):
            omitted_indexes.add(index)
            if index + 1 not in frame_indexes and not EXCEPTION_PATTERN.match(lines[index + 1]):
                omitted_indexes.add(index + 1)
    return [line for index, line in enumerate(lines) if index not in omitted_indexes]
