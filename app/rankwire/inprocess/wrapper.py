"""The wrapper that adds the hook to PYTHONPATH and executes a command. Like `bootstrap`, it must run on Python 2.7."""

from __future__ import annotations

import os
import signal
import sys
from typing import NoReturn


def _execute_command(command: list[str]) -> NoReturn:
    """Replace this process with `command`, with the hook's directory first in PYTHONPATH."""
    # Undo the interpreter's changes: it ignores these signals, and may add LC_CTYPE to os.environ.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        env = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if b"=" in entry[1:])
    directory = os.path.dirname(__file__).encode()
    env[b"PYTHONPATH"] = b":".join(filter(None, (directory, env.get(b"PYTHONPATH"))))
    if os.path.isdir(directory + b"/lib"):
        env.setdefault(b"PYTHONUSERBASE", directory)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        sys.stderr.write("rankwire: cannot execute " + command[0] + ": " + str(error.strerror) + "\n")
        sys.exit(127 if error.errno == 2 else 126)


if __name__ == "__main__":
    _execute_command(sys.argv[1:])
