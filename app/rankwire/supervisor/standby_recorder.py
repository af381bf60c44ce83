"""The recording of a cold process's imports, from which the supervisor prepares a standby.

With each import it records what the script has changed before it: a standby must repeat that, or stop there. The file
has the process's `Invocation`, and then each `RecordedImport`. The recording ends when the supervisor deletes the file.
"""

from __future__ import annotations

import _thread
import os
import sys

from . import standby_imports as imports
from . import standby_protocol as protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .standby_protocol import Invocation, RecordedImport

_MAX_IMPORT_COUNT = 300
# Only a larger import is followed by a scan of all modules. A smaller one's assignments count as the script's.
_MIN_RESCANNED_MODULE_COUNT = 10
_FUNCTION_TYPES = (type(lambda: None), type(len), type)
_VALUE_TYPES = (*_FUNCTION_TYPES, str, int, float)
# init_process_group replaces the first. No import depends on either.
_IGNORED_NAMES = ("sys.excepthook", "_frozen_importlib._find_and_load", "importlib._bootstrap._find_and_load")


class _ModuleWatcher:
    """Finds the assignments to the globals of modules that are not the user's."""

    def __init__(self) -> None:
        self.sources: dict[str, bytes] = {}
        self._known_names: set[str] = set()
        self._checksums: dict[str, int] = {}
        self._namespaces: dict[str, dict[str, Any]] = {}
        self._snapshots: dict[str, dict[str, object]] = {}

    def add_new_modules(self) -> list[str]:
        """Watch the modules that are new in `sys.modules`, and return their names."""
        names = [name for name in list(sys.modules) if name not in self._known_names]
        self._known_names.update(names)
        for name in (*names, "__main__"):
            namespace = imports.get_namespace(sys.modules.get(name))
            path = namespace.get("__file__")
            if name.startswith("_rankwire_"):
                continue
            if name == "__main__" or imports.classify_module(name) == imports.USER:
                if isinstance(path, str) and os.path.isfile(path) and os.path.abspath(path) not in self.sources:
                    self.sources[os.path.abspath(path)] = protocol.compute_digest(protocol.read_file(path))
            else:
                self._namespaces[name] = namespace
                self._take_snapshot(name)
        return names

    def find_assignments(self) -> dict[str, bool]:
        """Return each MODULE.ATTRIBUTE assigned since the last call, and whether it replaced a function or a class."""
        assignments = {}
        for name, namespace in self._namespaces.items():
            if sum(map(id, namespace.values())) == self._checksums[name]:
                continue
            old_snapshot = self._snapshots[name]
            for attribute, value in self._take_snapshot(name).items():
                old_value = old_snapshot.get(attribute)
                if value is old_value or (type(value) is type(old_value) is tuple and value == old_value):
                    continue
                is_hook = type(value) is _FUNCTION_TYPES[0] and "_rankwire_" in value.__globals__.get("__name__", "")
                if not is_hook and f"{name}.{attribute}" not in _IGNORED_NAMES:
                    assignments[f"{name}.{attribute}"] = issubclass(type(old_value), _FUNCTION_TYPES)
        return assignments

    def _take_snapshot(self, name: str) -> dict[str, Any]:
        """Keep no reference to other objects, such as a process group, whose lifetime would change."""
        namespace = self._namespaces[name].copy()
        self._checksums[name] = sum(map(id, namespace.values()))
        self._snapshots[name] = {
            attribute: value if issubclass(type(value), _VALUE_TYPES) else (id(value),)
            for attribute, value in namespace.items()
        }
        return self._snapshots[name]


class Recorder:
    """Appends this process's imports to the file at `path`."""

    def __init__(self, path: str, invocation: Invocation) -> None:
        self._path = path
        self._pid = os.getpid()
        self._thread_id = _thread.get_ident()
        self._initial_variables = dict(os.environb)
        self._directory = os.getcwd()
        self._finders = list(sys.meta_path)
        self._recorded_sources: set[str] = set()
        self._stub_names: list[str] = []
        self._import_count = 0
        self._is_importing = False
        self._watcher = _ModuleWatcher()
        self._append_record(invocation, os.O_CREAT | os.O_TRUNC)

    def start(self) -> None:
        self._watcher.add_new_modules()
        self._end_interception = imports.intercept_imports(self._handle_import)

    @imports.hide_frames
    def _handle_import(self, name: str, load_module: Callable[[], Any]) -> Any:
        if self._is_importing or _thread.get_ident() != self._thread_id:
            return load_module()
        self._is_importing = True
        try:
            finish_import = self._call_safely(self._begin_import, name)
            self._is_importing = finish_import is not None
            module = load_module()
            if finish_import:
                self._call_safely(finish_import)
        finally:
            self._is_importing = False
        return module

    def _call_safely(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except Exception:  # the imports that were recorded before remain valid
            self._stop()
            return None

    def _stop(self) -> None:
        self._end_interception()
        self._thread_id = -1
        self._watcher = _ModuleWatcher()

    def _begin_import(self, name: str) -> Callable[[], object] | None:
        """Return the function to call after the import of `name`, or None if that runs the user's code."""
        if os.getpid() != self._pid or self._import_count >= _MAX_IMPORT_COUNT or not os.path.exists(self._path):
            self._stop()
            return None
        category = imports.classify_module(name)
        if category == imports.USER:
            return None
        if category == imports.STANDARD:
            self._find_stubs()
            return self._watcher.add_new_modules
        obstacle, assigned_names = self._find_changes()
        sources = {path: digest for path, digest in self._watcher.sources.items() if path not in self._recorded_sources}
        record: RecordedImport = {
            "name": name,
            "path": [entry for entry in sys.path if type(entry) is str],
            "variables": imports.diff_variables(self._initial_variables, dict(os.environb)),
            "sources": sources,
            "assigned_names": assigned_names,
            "obstacle": obstacle,
            "memory_bytes": -_read_anonymous_memory(),
        }
        if obstacle:
            self._append_record(record)
            self._stop()
            return None
        open_paths = set(protocol.list_open_fds().values())
        return lambda: self._finish_import(record, open_paths)

    def _find_stubs(self) -> list[str]:
        """Return the entries of `sys.modules` that no import has made, such as None to hide a package."""
        names = self._watcher.add_new_modules()
        self._stub_names += [name for name in names if not imports.get_namespace(sys.modules.get(name)).get("__spec__")]
        return self._stub_names

    def _find_changes(self) -> tuple[str, list[str]]:
        """Return the obstacle among the changes since the last import, and the names that were assigned."""
        stub_names = self._find_stubs()
        assignments = self._watcher.find_assignments()
        replaced_names = [name for name, is_function in assignments.items() if is_function]
        if stub_names:
            return f"sys.modules[{stub_names[0]!r}] is assigned before it", []
        if replaced_names:
            return f"{replaced_names[0]} is replaced before it", []
        if sys.meta_path != self._finders:
            return "sys.meta_path changes before it", []
        if os.getcwd() != self._directory:
            return "the working directory changes before it", []
        return "", list(assignments)

    def _finish_import(self, record: RecordedImport, old_open_paths: set[str]) -> None:
        record["memory_bytes"] += _read_anonymous_memory()
        for path in set(protocol.list_open_fds().values()) - old_open_paths:
            if imports.is_device(path):
                if not path.startswith("/dev/nvidia") or _may_have_cuda_context():
                    record["obstacle"] = f"it initializes a device ({path})"
            elif path.startswith("/") and not imports.is_shareable_file(path):
                record["obstacle"] = record["obstacle"] or f"it keeps {path} open"
        if len(self._watcher.add_new_modules()) >= _MIN_RESCANNED_MODULE_COUNT:
            self._watcher.find_assignments()
        self._finders = list(sys.meta_path)
        self._recorded_sources.update(record["sources"])
        self._import_count += 1
        self._append_record(record)

    def _append_record(self, record: object, flags: int = 0) -> None:
        fd = os.open(self._path, os.O_WRONLY | os.O_APPEND | flags, 0o600)
        try:
            os.write(fd, protocol.encode(record))
        finally:
            os.close(fd)


def _may_have_cuda_context() -> bool:
    """Return False if the driver has no context for this thread. A standby can count devices without holding them."""
    ctypes: Any = sys.modules.get("ctypes")
    if ctypes is None:
        return True
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    context = ctypes.c_void_p()
    driver.cuCtxGetCurrent(ctypes.byref(context))
    return bool(context.value)


def _read_anonymous_memory() -> int:
    resident_pages, file_pages = map(int, protocol.read_file("/proc/self/statm").split()[1:3])
    return (resident_pages - file_pages) * os.sysconf("SC_PAGE_SIZE")
