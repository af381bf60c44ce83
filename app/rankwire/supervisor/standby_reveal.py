"""The preloaded modules in a released process, which enter `sys.modules` only when the script imports them.

Until then the script sees neither the modules nor their effects. At that point the inputs of the import are compared
with those that it had in the standby.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import signal
import sys
import threading
import warnings
from typing import Any, Callable, NoReturn

from . import standby_imports as imports
from .standby_plan import is_per_process_variable
from .standby_preload import PreloadedImport, assign_variables, set_warning_filters


class HiddenModules:
    """The imports that the script has not reached. The constructor removes their modules from `sys.modules`."""

    def __init__(self, preloaded_imports: list[PreloadedImport]) -> None:
        self._imports = preloaded_imports
        self._next_index = 0
        self._index_by_name = {name: index for index, entry in enumerate(preloaded_imports) for name in entry.modules}
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)
        for entry in preloaded_imports:
            for namespace, attribute, _ in entry.links:
                namespace.pop(attribute, None)
        for name in self._index_by_name:
            sys.modules.pop(name, None)

    def reveal_on_import(self, on_mismatch: Callable[[str], NoReturn]) -> None:
        """Start serving imports. `on_mismatch` receives the reason why an import's result would be wrong."""
        self._on_mismatch = on_mismatch
        self._end_interception = imports.intercept_imports(self._handle_import)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    @imports.hide_frames
    def _handle_import(self, name: str, load_module: Callable[[], Any]) -> Any:
        if name in self._index_by_name:
            with self._lock:
                # An import may depend on any earlier one.
                while self._next_index <= self._index_by_name[name]:
                    self._next_index += 1
                    self._reveal_import(self._next_index - 1)
                if self._next_index == len(self._imports):
                    self._end_interception()
        return load_module()

    def _reveal_import(self, index: int) -> None:
        entry = self._imports[index]
        if difference := _find_difference(entry):
            self._on_mismatch(f"{difference} at the import of {entry.name}")
        assign_variables(entry.assigned_variables)
        sys.path[:] = [*entry.added_path[0], *sys.path, *entry.added_path[1]]
        if entry.warning_filters:
            older_filters = [item for item in warnings.filters if item not in entry.warning_filters]
            set_warning_filters(entry.warning_filters + older_filters)
        with contextlib.suppress(ValueError):  # in another thread than the main one
            for number, handler in entry.signal_handlers.items():
                signal.signal(number, handler)
        for stream, fd in ((sys.__stdout__, 1), (sys.__stderr__, 2)):
            with contextlib.suppress(OSError, ValueError):
                if stream and entry.output[fd]:
                    stream.flush()
                    os.write(fd, entry.output[fd])
        for namespace, attribute, value in entry.links:
            namespace.setdefault(attribute, value)
        sys.modules.update({name: module for name, module in entry.modules.items() if name not in sys.modules})
        if any(query() != count for query, count in entry.device_queries.items()):
            self._on_mismatch(f"the number of devices differs at the import of {entry.name}")


def _find_difference(entry: PreloadedImport) -> str:
    for name in imports.diff_variables(entry.variables, dict(os.environb)):
        is_native_input = not is_per_process_variable(name) and any(_contains(path, name) for path in entry.libraries)
        if name in entry.read_names or is_native_input:
            return f"the variable {os.fsdecode(name)} differs"
    new_directories = [directory for directory in map(str, sys.path) if directory not in entry.path]
    if shadowed_name := find_shadowed_name(new_directories, {name.partition(".")[0] for name in entry.modules}):
        return f"sys.path has another {shadowed_name}"
    return ""


def _contains(path: str, text: bytes) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            return content.find(text) >= 0
    except (OSError, ValueError):
        return True


def find_shadowed_name(directories: list[str], package_names: set[str]) -> str:
    """Return one of `package_names` that is a module or a regular package in one of `directories`."""
    for directory in directories:
        with contextlib.suppress(OSError):
            for file_name in os.listdir(directory or "."):
                name = file_name.partition(".")[0]
                path = os.path.join(directory, file_name)
                if name in package_names and (path.endswith((".py", ".so")) or os.path.exists(f"{path}/__init__.py")):
                    return name
    return ""
