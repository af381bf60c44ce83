"""A callback that runs after a module's import. The module keeps the spec and the loader that it would have had."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, Callable

_searched_names: set[str] = set()  # the search calls the hook's finder again, and other finders may do so too


def find_watched_spec(name: str, path: Any, target: Any, on_import: Callable[[ModuleType], object]) -> Any:
    """Return the other finders' spec for `name`, whose loader then calls `on_import` with the executed module."""
    if name in _searched_names:
        return None
    _searched_names.add(name)
    try:
        for finder in sys.meta_path:
            if spec := hasattr(finder, "find_spec") and finder.find_spec(name, path, target):
                _watch_loader(name, spec.loader, on_import)
                return spec
        return None
    finally:
        _searched_names.discard(name)


def _watch_loader(name: str, loader: Any, on_import: Callable[[ModuleType], object]) -> None:
    """Shadow `exec_module` on the instance `loader` until it has executed the module `name`."""
    if isinstance(loader, type) or not hasattr(loader, "exec_module") or not hasattr(loader, "__dict__"):
        return
    original_exec_module = loader.exec_module

    def exec_module(module: ModuleType) -> None:
        is_watched = module.__name__ == name  # one loader may serve many modules
        if is_watched:
            vars(loader).pop("exec_module", None)
        original_exec_module(module)
        if is_watched:
            on_import(module)

    loader.exec_module = exec_module
