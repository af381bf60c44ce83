"""The program that `rankwire stack` executes in a supervised container."""

from __future__ import annotations

import sys

from . import codec
from .config import STATE_DIRECTORY
from .monitor_client import read_stacks


def print_stacks(directory: str = STATE_DIRECTORY) -> None:
    """Print one `ProcessStack` per line as JSON, for each training process whose socket is in `directory`."""
    for stack in read_stacks(directory):
        sys.stdout.buffer.write(codec.encode_json(stack) + b"\n")
