"""The container's PID 1, which forks the supervisor, forwards signals to it and reaps other orphans.

Every orphan in the container becomes a child of PID 1, including a daemon from `postStart` or `kubectl exec`. The
supervisor is a separate subreaper, so its descendants are exactly those of the command.
"""

from __future__ import annotations

import os
import signal

# An image's STOPSIGNAL may be any of these signals.
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
FORWARDED_SIGNALS = (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_HANDLED_SIGNALS = (*STOP_SIGNALS, *FORWARDED_SIGNALS, signal.SIGCHLD)
_PR_SET_CHILD_SUBREAPER = 36


def fork_supervisor() -> None:
    """Return in the process that must run the supervisor, with the signals blocked until `unblock_signals`."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED_SIGNALS)
    is_subreaper = _become_subreaper()
    if os.getpid() != 1 or not is_subreaper:  # another process is PID 1 under shareProcessNamespace and hostPID
        return
    supervisor_pid = os.fork()
    while supervisor_pid:
        signal_number = signal.sigwait(_HANDLED_SIGNALS)
        if signal_number == signal.SIGCHLD:
            _reap_children(supervisor_pid)
        else:
            os.kill(supervisor_pid, signal_number)
    _become_subreaper()  # a child does not inherit the attribute


def unblock_signals() -> None:
    """Deliver the signals that `fork_supervisor` blocked. Call this after installing their handlers."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _HANDLED_SIGNALS)


def _become_subreaper() -> bool:
    """Adopt the orphans among this process's descendants. Return False if the Python build or the kernel cannot."""
    try:
        import ctypes

        return not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    except (ImportError, OSError, AttributeError):
        return False


def _reap_children(supervisor_pid: int) -> None:
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return
        if pid == supervisor_pid:
            os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))
