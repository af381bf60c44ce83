"""The files and messages that connect the supervisor, its standbys and the command's interpreters.

Every interpreter in the container imports this module, so it uses only modules that are built in or already loaded.
The directory in `DIRECTORY_VARIABLE` has the supervisor's datagram socket, the recording of each process that started
cold, and the listening socket of each standby. Values are in version 2 of `marshal`, which every Python 3 reads.
"""

from __future__ import annotations

import _imp
import _socket
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Sequence, TypedDict

    class Invocation(TypedDict):
        """How a process was started."""

        executable: str
        name: bytes  # /proc/self/comm
        command: list[bytes]
        arguments: list[str]  # sys.argv
        environment: dict[bytes, bytes]
        attributes: dict[str, Any]  # what a standby cannot take over, and must therefore have already

    class RecordedImport(TypedDict):
        """An import of an installed package, by code that is not itself part of such an import."""

        name: str
        path: list[str]  # sys.path
        variables: dict[bytes, bytes | None]  # the changes since the process started; None for a removal
        sources: dict[str, bytes]  # the digests of the user's files that were loaded since the previous import
        assigned_names: list[str]  # the MODULE.ATTRIBUTE names that were assigned since the previous import
        obstacle: str  # why neither this import nor a later one may run in a standby
        memory_bytes: int


DIRECTORY_VARIABLE = "RANKWIRE_STANDBY_DIRECTORY"
PLAN_VARIABLE = "RANKWIRE_STANDBY_PLAN"  # makes an interpreter a standby; the path of its plan
COLD_VARIABLE = "RANKWIRE_STANDBY_COLD"  # makes one interpreter start cold; the reason
CONTROL_SOCKET_NAME = "control"
MAX_MESSAGE_BYTES = 200_000
MAX_FD_COUNT = 64
TIMEOUT_SECONDS = 10.0
# The first item of a message to the supervisor. The second is the sender's PID.
STARTED_COLD = "cold"  # the key, the program's name, and the reason if a standby refused
STARTED_WARM = "warm"  # the key and the relay's PID, with the relay's status socket attached
READY = "ready"
TRUNCATED = "truncated"  # the index of an import in the plan, and its obstacle
FAILED = "failed"  # the key and the reason
MISPREDICTED = "mispredicted"  # the key and the reason

_STATUS_FIELDS = ("Uid", "Gid", "Groups", "CapEff", "CapBnd", "NoNewPrivs", "Seccomp", "Cpus_allowed", "Mems_allowed")
_LOCAL_RANK_PREFIXES = (b"--local_rank=", b"--local-rank=")
_FD_BYTES = 4


def read_file(path: str, max_bytes: int = -1) -> bytes:
    """Return the content of `path`, or nothing if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(max_bytes)
    except OSError:
        return b""


def compute_digest(data: bytes) -> bytes:
    return _imp.source_hash(0, data)


def encode(value: Any) -> bytes:
    return marshal.dumps(value, 2)


def describe_invocation() -> Invocation:
    """Describe this process, which has not yet run its script."""
    entries = read_file("/proc/self/environ").split(b"\0")
    return {
        "executable": os.readlink("/proc/self/exe"),
        "name": read_file("/proc/self/comm").rstrip(b"\n"),
        "command": read_file("/proc/self/cmdline").split(b"\0")[:-1],
        "arguments": list(sys.argv),
        "environment": dict(entry.partition(b"=")[::2] for entry in entries if b"=" in entry[1:]),
        "attributes": _read_attributes(),
    }


def _read_attributes() -> dict[str, object]:
    status = dict(line.partition(":")[::2] for line in os.fsdecode(read_file("/proc/self/status")).splitlines())
    umask = os.umask(0o077)
    os.umask(umask)
    return {
        **{f"{field} in /proc/self/status": status.get(field) for field in _STATUS_FIELDS},
        "interpreter": (sys.executable, os.stat("/proc/self/exe").st_ino),
        "module search path": list(sys.path),
        "working directory": (os.getcwd(), os.stat(".").st_ino),
        "umask": umask,
        "resource limits": read_file("/proc/self/limits"),
        "priority": (os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0)),
        "NUMA policy": read_file("/proc/self/numa_maps", 256).split()[1:2],
        "cgroup": read_file("/proc/self/cgroup"),
        "namespaces": [os.readlink(f"/proc/self/ns/{name}") for name in ("ipc", "mnt", "net", "pid", "uts")],
    }


def get_shared_words(command: Sequence[bytes]) -> list[bytes]:
    """Return `command` without the argument in which a launcher passes each worker its local rank."""
    return [word for word in command if not word.startswith(_LOCAL_RANK_PREFIXES)]


def compute_key(invocation: Invocation) -> str:
    """Return the name of the standby for `invocation`. The workers of one launcher have the same key."""
    return compute_digest(b"\0".join(get_shared_words(invocation["command"]))).hex()


def get_program_name(invocation: Invocation) -> str:
    """Return the base name of the script, or the name of the module. Arguments are omitted: they may hold secrets."""
    arguments = invocation["arguments"]
    if arguments[0] == "-c":
        return "python -c"
    return os.path.basename(os.fsdecode(invocation["command"][-len(arguments)]))


def list_open_fds() -> dict[int, str]:
    """Return the target of each of this process's file descriptors."""
    paths = {int(name): f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd")}
    targets = {}
    for fd, path in paths.items():
        try:
            targets[fd] = os.readlink(path)
        except OSError:  # the descriptor of the listing
            continue
    return targets


def send_message(connection: _socket.socket, message: object, fds: Sequence[int] = ()) -> None:
    rights = b"".join(fd.to_bytes(_FD_BYTES, sys.byteorder) for fd in fds)
    ancillary_data = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)] if fds else []
    connection.sendmsg([encode(message)], ancillary_data, _socket.MSG_NOSIGNAL)


def receive_message(connection: _socket.socket) -> tuple[Any, list[int]]:
    """Return the next message and its file descriptors. Raise EOFError if the peer has closed `connection`."""
    ancillary_bytes = _socket.CMSG_SPACE(_FD_BYTES * (MAX_FD_COUNT + 1))
    data, ancillary_data, _, _ = connection.recvmsg(MAX_MESSAGE_BYTES, ancillary_bytes, _socket.MSG_CMSG_CLOEXEC)
    return marshal.loads(data), [fd for _, _, rights in ancillary_data for fd in memoryview(rights).cast("i")]


def notify_supervisor(directory: str, kind: str, *fields: object, fds: Sequence[int] = ()) -> None:
    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    try:
        sender.settimeout(TIMEOUT_SECONDS)
        sender.connect(f"{directory}/{CONTROL_SOCKET_NAME}")
        send_message(sender, (kind, os.getpid(), *fields), fds)
    finally:
        sender.close()
