"""Recognizes the lines of output that reset `--hang-timeout`. It does no I/O."""

from __future__ import annotations

import re
from collections import deque

_REMEMBERED_LINE_COUNT = 16
# These bound the CPU time that any output can cost.
_MAX_SCANNED_BYTES = 64 * 1024
_MAX_MATCHED_LINE_LENGTH = 1024


class ProgressLineFilter:
    """With `pattern`, a line shows progress if it matches. Without it, if it differs from the latest lines."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern) if pattern else None
        self.reset()

    def reset(self) -> None:
        """Forget the lines of the previous attempt."""
        self._recent_lines: deque[bytes] = deque(maxlen=_REMEMBERED_LINE_COUNT)

    def has_progress(self, output: bytes) -> bool:
        """Return whether `output` has a line that shows progress. Its last line may be partial."""
        lines = output[-_MAX_SCANNED_BYTES:].splitlines()
        if self._pattern:
            texts = (line[:_MAX_MATCHED_LINE_LENGTH].decode(errors="replace") for line in reversed(lines))
            # The annotation's syntax collapses runs of whitespace in the pattern.
            return any(self._pattern.search(text) or self._pattern.search(" ".join(text.split())) for text in texts)
        known_lines = self._recent_lines.copy()  # the threads of stdout and stderr share this filter
        new_lines = [line for line in dict.fromkeys(lines[-_REMEMBERED_LINE_COUNT:]) if line not in known_lines]
        self._recent_lines.extend(new_lines)
        return bool(new_lines)
