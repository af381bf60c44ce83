"""Logging as JSON lines on standard error."""

import asyncio
import logging
import sys
from datetime import UTC, datetime
from typing import TextIO

import msgspec

_encode_json = msgspec.json.Encoder().encode


def build_log_fields(**values: object) -> dict[str, object]:
    """Build the `extra` argument of a log call, which adds `values` to the JSON line."""
    return {"fields": values}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": super().format(record) if record.exc_info else record.getMessage(),
            **(getattr(record, "fields", None) or {"logger": record.name}),
        }
        return _encode_json(line).decode()


class _BatchingHandler(logging.StreamHandler[TextIO]):
    """A handler that flushes once per event loop iteration, which saves a system call for most reviews."""

    _is_flush_scheduled = False

    def flush(self) -> None:
        if self._is_flush_scheduled:
            return
        try:
            asyncio.get_running_loop().call_soon(self._flush_stream)
            self._is_flush_scheduled = True
        except RuntimeError:  # no running event loop
            self._flush_stream()

    def _flush_stream(self) -> None:
        self._is_flush_scheduled = False
        super().flush()


def configure_logging(level: str) -> None:
    """Log rankwire's records at `level` and above.

    Libraries stay at WARNING, because their debug records may contain whole Kubernetes objects.
    """
    sys.stderr.reconfigure(line_buffering=False, write_through=False)  # type: ignore[union-attr]
    handler = _BatchingHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("rankwire").setLevel(level.upper())
    logging.captureWarnings(True)
    # Skip collecting the caller, thread and process, as the logging HOWTO describes. The formatter omits them, and
    # every review is logged, so their cost adds to admission latency.
    logging._srcfile = None
    logging.logThreads = False
    logging.logProcesses = False
    logging.logMultiprocessing = False
