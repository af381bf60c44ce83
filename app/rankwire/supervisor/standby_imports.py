"""Interception of imports, and the distinction between the standard library, installed packages and the user's code."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

STANDARD = "standard"  # includes rankwire's own modules
INSTALLED = "installed"
USER = "user"  # includes an editable install

import_system: Any = sys.modules["_frozen_importlib"]
_STANDARD_DIRECTORY = os.path.dirname(os.__file__) + "/"
_DEVICE_PREFIXES = ("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/accel", "/dev/neuron", "/dev/vfio/", "/dev/dxg")


def intercept_imports(handler: Callable[[str, Callable[[], Any]], Any]) -> Callable[[], None]:
    """Pass each module that is not in `sys.modules` to `handler`, with a function that imports it.

    Return the function that ends the interception. Unlike a finder, `handler` also sees the end of an import.
    """
    original_load = import_system._find_and_load

    @hide_frames
    def find_and_load(name: str, *arguments: Any, **keywords: Any) -> Any:
        if name in sys.modules:
            return original_load(name, *arguments, **keywords)
        return handler(name, hide_frames(lambda: original_load(name, *arguments, **keywords)))

    def end_interception() -> None:
        if import_system._find_and_load is find_and_load:
            import_system._find_and_load = original_load

    import_system._find_and_load = find_and_load
    return end_interception


def hide_frames(function: Any) -> Any:
    """Give `function` the file name of the import system, whose frames tracebacks and warnings skip."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function


def get_namespace(module: object) -> dict[str, Any]:
    """Return the globals of `module` without running its code, as attribute access on a lazy module would."""
    try:
        namespace = object.__getattribute__(module, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return namespace if isinstance(namespace, dict) else {}


def classify_path(path: str) -> str:
    if "/site-packages/" in path or "/dist-packages/" in path:
        return INSTALLED
    return STANDARD if path.startswith(_STANDARD_DIRECTORY) else USER


def classify_module(name: str) -> str:
    """Classify the top-level package of `name`, which need not be loaded. An unknown package is the user's."""
    package_name = name.partition(".")[0]
    if package_name.startswith("_rankwire_"):
        return STANDARD
    if package_name in ("__main__", "sitecustomize", "usercustomize"):
        return USER
    if package_name in sys.builtin_module_names:
        return STANDARD
    spec = get_namespace(sys.modules.get(package_name)).get("__spec__")
    spec = spec or sys.modules["_frozen_importlib_external"].PathFinder.find_spec(package_name)
    if spec is None:
        return USER
    if spec.origin == "frozen":
        return STANDARD
    return classify_path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))


def is_device(path: str) -> bool:
    """Return whether `path` is a device file of an accelerator."""
    return path.startswith(_DEVICE_PREFIXES)


def is_shareable_file(path: str) -> bool:
    """Return whether the forks of a standby can share a descriptor of `path`, such as the monitor's dump file."""
    state_directory = os.path.dirname(os.environ.get("RANKWIRE_EVENT_SOCKET", "/dev/null/"))
    return path in ("/dev/null", "/dev/random", "/dev/urandom") or path.startswith(state_directory + "/")


def diff_variables(old: dict[bytes, bytes], new: dict[bytes, bytes]) -> dict[bytes, bytes | None]:
    """Return the variables of `new` that differ from `old`, with None for those that it lacks."""
    return {name: new.get(name) for name in sorted({*old, *new}) if old.get(name) != new.get(name)}
