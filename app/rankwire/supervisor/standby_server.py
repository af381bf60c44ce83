"""A standby process: it runs the imports of its plan, and then keeps one fork waiting for each process that it serves.

The forks are orphaned at once, which makes them children of the supervisor. They stay in the standby's session until
their release, and the supervisor tells them from the command's processes by that.
"""

from __future__ import annotations

import contextlib
import gc
import linecache
import os
import select
import signal
import socket
import sys
import time
from typing import Any, NoReturn

from . import standby_identity as identity
from . import standby_imports as imports
from . import standby_protocol as protocol
from .standby_plan import is_per_process_variable, load_plan
from .standby_preload import Preloader, fork_process, has_children
from .standby_reveal import HiddenModules, find_shadowed_name

_TITLE = b"rankwire-standby"
# A released process may need these, which have no cached bytecode.
_HOOK_MODULES = ("_rankwire_hook.launch", "_rankwire_supervisor.fast_exit")
_MAX_OOM_SCORE = b"1000"
# A released fork is replaced after this time, so that the attempt's start has the CPU.
_REFILL_DELAY_SECONDS = 3.0
_MISPREDICTION_EXIT_CODE = 75  # EX_TEMPFAIL in sysexits.h


def serve_until_released(directory: str) -> None:
    """Return only in a fork that has taken over from a new process."""
    server = _Server(directory)
    try:
        server.serve_until_released()
    except (ConnectionError, EOFError):  # the process that this fork was to take over from has been killed
        os._exit(1)
    except BaseException as error:
        with contextlib.suppress(OSError):
            protocol.notify_supervisor(directory, protocol.FAILED, server.key, _describe_error(error))
        os._exit(1)


def _describe_error(error: BaseException) -> str:
    return f"its standby raised {error!r}"[:300]


class _Server:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._own_invocation = protocol.describe_invocation()
        self._plan = load_plan(os.environ[protocol.PLAN_VARIABLE])
        self.key = protocol.compute_key(self._plan.invocation)
        self._initial_variables = dict(os.environb)
        del self._initial_variables[os.fsencode(protocol.PLAN_VARIABLE)]
        self._initial_oom_score = protocol.read_file("/proc/self/oom_score_adj")

    def serve_until_released(self) -> None:
        del os.environ[protocol.PLAN_VARIABLE]
        identity.set_process_title(_TITLE, [_TITLE], self._plan.invocation["environment"])
        identity.set_oom_score(_MAX_OOM_SCORE)
        for name in _HOOK_MODULES:
            with contextlib.suppress(ImportError, ValueError):
                __import__(name)
        self._preload_modules()
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind(f"{self._directory}/{self.key}.socket")
        listener.listen(socket.SOMAXCONN)
        listener = socket.socket(fileno=identity.move_fd_up(listener.detach()))
        protocol.notify_supervisor(self._directory, protocol.READY)
        lifeline_fd = self._fork_on_demand(listener)
        identity.reseed_generators(self._generators)
        hidden_modules = HiddenModules(self._imports)
        with listener:
            while not self._accept_request(listener):
                pass
        os.close(lifeline_fd)
        hidden_modules.reveal_on_import(self._handle_misprediction)

    def _preload_modules(self) -> None:
        initial_finder_paths = set(sys.path_importer_cache)
        for fd in (1, 2):
            path = f"{self._directory}/{os.getpid()}.output"
            output_fd = os.open(path, os.O_RDWR | os.O_CREAT)
            os.unlink(path)
            os.dup2(output_fd, fd)
            os.close(output_fd)
        # A descriptor that an import keeps must not have the number of one that a process inherits.
        reserved_fds = [os.open(os.devnull, os.O_RDONLY) for _ in range(protocol.MAX_FD_COUNT)]
        directories = {directory for entry in self._plan.imports for directory in entry["path"]}
        self._user_directories = [path for path in directories if imports.classify_path(path + "/") == imports.USER]
        self._stamps = _read_stamps(list(directories.difference(self._user_directories)))
        preloader = Preloader(self._plan, self._restart_with_fewer_imports)
        self._imports = preloader.run_imports()
        self._generators = list(preloader.unseeded_generators.values())
        for fd in reserved_fds:
            os.close(fd)
        files = [imports.get_namespace(module).get("__file__") for module in sys.modules.copy().values()]
        self._stamps.update(_read_stamps([path for path in files if isinstance(path, str) and "-packages/" in path]))
        self._package_names = {
            name for name in sys.modules.copy() if "." not in name and imports.classify_module(name) != imports.USER
        }
        for path in set(sys.path_importer_cache).intersection(self._user_directories) - initial_finder_paths:
            del sys.path_importer_cache[path]
        linecache.clearcache()
        gc.collect()
        gc.freeze()  # a collection in a fork would otherwise copy most of the shared pages

    def _restart_with_fewer_imports(self, index: int, obstacle: str) -> NoReturn:
        """Ask the supervisor for a new standby, because the import at `index` cannot be undone."""
        try:
            protocol.notify_supervisor(self._directory, protocol.TRUNCATED, index, obstacle)
        finally:
            os._exit(0)

    def _fork_on_demand(self, listener: socket.socket) -> int:
        """Return in a waiting fork, with the descriptor that it must close when it is released."""
        lifeline_fds: list[int] = []
        refill_time = 0.0
        while True:
            is_full = len(lifeline_fds) >= self._plan.process_count
            poller = select.poll()
            for fd in (0, *(lifeline_fds or [listener.fileno()])):
                poller.register(fd, select.POLLIN)
            timeout = None if is_full else 1000 * max(refill_time - time.monotonic(), 0)
            ready_fds = {fd for fd, _ in poller.poll(timeout)}
            if 0 in ready_fds:  # the supervisor has exited
                os.killpg(0, signal.SIGKILL)
            if closed_fds := ready_fds.intersection(lifeline_fds):
                for fd in closed_fds:
                    lifeline_fds.remove(fd)
                    os.close(fd)
                refill_time = time.monotonic() + _REFILL_DELAY_SECONDS
                continue
            read_fd, write_fd = map(identity.move_fd_up, os.pipe())
            lifeline_fds.append(read_fd)
            if _fork_orphan():
                for fd in lifeline_fds:
                    os.close(fd)
                return write_fd
            os.close(write_fd)

    def _accept_request(self, listener: socket.socket) -> bool:
        """Wait for a new process, and return whether this fork has taken over from it."""
        with socket.socket(fileno=identity.move_fd_up(listener.accept()[0].detach())) as connection:
            fds: list[int] = []
            try:
                request, fds = protocol.receive_message(connection)
                if reason := self._find_difference(request):
                    protocol.send_message(connection, reason)
                    raise EOFError
            except (OSError, EOFError, ValueError):
                for fd in fds:
                    os.close(fd)
                return False
            self._request = request
            status_fd, *inherited_fds = fds
            protocol.notify_supervisor(
                self._directory, protocol.STARTED_WARM, self.key, request["pid"], fds=[status_fd]
            )
            os.close(status_fd)
            os.setsid()
            try:
                identity.adopt_request(request, inherited_fds)
            except Exception as error:
                protocol.send_message(connection, _describe_error(error))
                os._exit(1)
            # The relay confirms, so the script runs neither twice nor after its attempt has been stopped.
            protocol.send_message(connection, os.getpid())
            protocol.receive_message(connection)
        self._initial_fds = protocol.list_open_fds()
        return True

    def _find_difference(self, request: dict[str, Any]) -> str:
        """Return why the process that sent `request` could get another result from the imports."""
        invocation = request["invocation"]
        if protocol.get_shared_words(invocation["command"]) != protocol.get_shared_words(
            self._own_invocation["command"]
        ):
            return "its arguments differ from its standby's"
        for name, value in self._own_invocation["attributes"].items():
            if invocation["attributes"][name] != value:
                return f"it differs from its standby in: {name}"
        if int(request["oom_score"]) < int(self._initial_oom_score):
            return "it differs from its standby in: oom_score_adj"
        for variable in imports.diff_variables(self._initial_variables, request["variables"]):
            if not is_per_process_variable(variable) or any(variable in entry.read_names for entry in self._imports):
                return f"the variable {os.fsdecode(variable)} differs from the recorded attempt"
        for entry in self._plan.imports:
            for path, digest in entry["sources"].items():
                if protocol.compute_digest(protocol.read_file(path)) != digest:
                    return f"{path} has changed"
        for path, stamp in _read_stamps(list(self._stamps)).items():
            if stamp != self._stamps[path]:
                return f"{path} has changed"
        shadowed_name = find_shadowed_name(self._user_directories, self._package_names)
        return shadowed_name and f"the script's directories have their own module {shadowed_name}"

    def _handle_misprediction(self, reason: str) -> NoReturn:
        """Run the script again from a cold start, or fail if other processes already depend on this one."""
        invocation = self._request["invocation"]
        fds = protocol.list_open_fds()
        has_connections = any(path.startswith("socket:") for _, path in fds.items() - self._initial_fds.items())
        has_inherited_fds = all(fds.get(fd) == self._initial_fds[fd] for fd in self._request["fds"])
        with contextlib.suppress(OSError):
            protocol.notify_supervisor(self._directory, protocol.MISPREDICTED, self.key, reason)
            if os.getsid(0) == os.getpid() and has_inherited_fds and not has_connections and not has_children():
                os.chdir(invocation["attributes"]["working directory"][0])
                environment = {**invocation["environment"], os.fsencode(protocol.COLD_VARIABLE): os.fsencode(reason)}
                os.execve(invocation["executable"], invocation["command"], environment)
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
            os.write(2, f"rankwire: error: {reason}, so the standby is invalid; the next start is cold\n".encode())
        os._exit(_MISPREDICTION_EXIT_CODE)


def _read_stamps(paths: list[str]) -> dict[str, object]:
    stamps: dict[str, object] = {}
    for path in paths:
        try:
            status = os.stat(path)
            stamps[path] = (status.st_ino, status.st_size, status.st_mtime_ns)
        except OSError:
            stamps[path] = None
    return stamps


def _fork_orphan() -> bool:
    """Fork a process whose parent exits, and return whether this is that process."""
    pid = fork_process()
    if pid:
        os.waitpid(pid, 0)
        return False
    parent_pid = os.getpid()
    if fork_process():
        os._exit(0)
    while os.getppid() == parent_pid:
        time.sleep(0.002)
    return True
