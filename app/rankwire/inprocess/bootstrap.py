"""The hook's entry point, which a pod mounts as `sitecustomize.py` and, for a shell, as `usercustomize.py`.

Every interpreter in the container compiles this module, so it only decides when to load the others. Run as a script,
it is the wrapper. Without its annotations it must be valid in Python 2.7, so it has no f-strings.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import FrameType, ModuleType
    from typing import Any, NoReturn

# `plugins.hook_source` sets these constants.
WRAPPER_SOURCE = ""  # the module `wrapper`, as text that only the wrapper's process compiles
ARCHIVE = ""  # the remaining modules, compressed
LAUNCHER_PROGRAMS = ""

_PACKAGE = "_rankwire_hook"
# For each plugin's variable: the framework modules, and the hook function to call after each has been imported.
_IMPORT_HANDLERS = {
    "RANKWIRE_HOOK_PYTORCH": {
        "torch.optim.optimizer": "torch_hook.watch_optimizers",
        "torch.distributed.elastic.multiprocessing.api": "torchrun_hook.defer_group_signals",
        "torch.distributed.elastic.rendezvous.static_tcp_rendezvous": "store_hook.wait_for_store",
        "accelerate.commands.launch": "launch.watch_accelerate_parser",
    },
    "RANKWIRE_HOOK_JAX": {"jax": "jax_hook.watch_gradients"},
    "RANKWIRE_HOOK_XGBOOST": {"xgboost.core": "xgboost_hook.watch_boosters"},
    "RANKWIRE_HOOK_RAY": {"ray._private.worker": "ray_hook.watch_drivers"},
}

# The main thread's last call of `sys.exit`: its argument, the outermost frame, and that frame's instruction offset.
last_exit_call: tuple[object, FrameType, int] | None = None


def _call_hook(name: str, *arguments: object) -> Any:
    """Call `name`, given as MODULE.FUNCTION. A defect or an unknown framework must not break the process."""
    module_name, _, function_name = name.partition(".")
    try:
        return getattr(__import__(_PACKAGE + "." + module_name, fromlist=["*"]), function_name)(*arguments)
    except Exception as error:
        print_debug_error(name, error)
        return None


def print_debug_error(operation: str, error: Exception) -> None:
    """Print the suppressed `error` of `operation` if RANKWIRE_HOOK_DEBUG is set."""
    if os.environ.get("RANKWIRE_HOOK_DEBUG"):
        sys.stderr.write("rankwire: " + operation + " failed: " + repr(error) + "\n")


class _Importer:
    """Loads the hook's modules from `ARCHIVE`, and calls a handler after the import of each module in `handlers`."""

    def __init__(self, handlers: dict[str, str]) -> None:
        self._handlers = handlers

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name.startswith(_PACKAGE):
            from importlib.machinery import ModuleSpec

            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name not in self._handlers:
            return None
        spec: ModuleSpec | None = _call_hook("import_watch.find_watched_spec", name, path, target, self._call_handler)
        return spec

    def _call_handler(self, module: ModuleType) -> None:
        handler = self._handlers.pop(module.__name__, None)
        if handler:
            _call_hook(handler, module)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        import binascii
        import zlib

        fields = zlib.decompress(binascii.a2b_base64(ARCHIVE)).decode().split("\0")
        source = fields[fields.index(module.__name__.partition(".")[2]) + 1]
        exec(compile(source, "<" + module.__name__ + ">", "exec"), vars(module))


def _watch_exit() -> None:
    """Record calls of `sys.exit`, whose argument no exit handler receives, and report an uncaught exception."""
    import _thread
    import atexit

    original_exit = sys.exit
    main_thread_id = _thread.get_ident()
    is_last_handler = not atexit._ncallbacks()

    def record_exit(code: Any = None) -> NoReturn:
        global last_exit_call
        if _thread.get_ident() == main_thread_id:
            frame = sys._getframe()
            while frame.f_back:
                frame = frame.f_back
            last_exit_call = (code, frame, frame.f_lasti)
        original_exit(code)

    def report_exception() -> None:
        if hasattr(sys, "last_value"):
            _call_hook("reporting.finish_after_exception", is_last_handler)

    sys.exit = record_exit
    atexit.register(report_exception)


def _get_program_name() -> str:
    """Return the base name of the script, or the module of `python -m`, which `sys.argv` does not have yet."""
    if sys.argv[0] != "-m":
        return os.path.basename(sys.argv[0])
    with open("/proc/self/cmdline", "rb") as file:
        word = os.fsdecode(file.read().split(b"\0")[-1 - len(sys.argv)])
    return word.partition("m")[2] if word.startswith("-") else word


def _create_package(name: str, directories: list[str]) -> None:
    package = type(sys)(name)
    package.__path__ = directories
    sys.modules[name] = package


def _start_under_standby() -> None:
    """Return in the process that must run the script. A standby itself never may, whatever fails."""
    try:
        __import__("_rankwire_supervisor.standby", fromlist=["*"]).start_interpreter()
    except Exception as error:
        print_debug_error("the standby", error)
    finally:
        if "RANKWIRE_STANDBY_PLAN" in os.environ:
            os._exit(1)


def _install_hook() -> None:
    handlers: dict[str, str] = {}
    for variable, plugin_handlers in _IMPORT_HANDLERS.items():
        if variable in os.environ:
            handlers.update(plugin_handlers)
    _create_package(_PACKAGE, [])
    if "RANKWIRE_SUPERVISOR_DIRECTORY" in os.environ:
        _create_package("_rankwire_supervisor", [os.environ["RANKWIRE_SUPERVISOR_DIRECTORY"]])
    sys.modules[_PACKAGE + ".bootstrap"] = sys.modules[__name__]
    sys.meta_path.insert(0, _Importer(handlers))
    if "RANKWIRE_EVENT_SOCKET" in os.environ or "jax" in handlers:
        _watch_exit()
    if "RANKWIRE_STANDBY_DIRECTORY" in os.environ:
        _start_under_standby()
    if "RANKWIRE_HOOK_PYTORCH" in os.environ and _get_program_name() in LAUNCHER_PROGRAMS.split():
        _call_hook("launch.configure_launcher", _get_program_name())


def _restore_user_site() -> None:
    """Undo the wrapper's PYTHONUSERBASE, which loads this module as `usercustomize` if a script replaces PYTHONPATH."""
    directory = os.environ.get("PYTHONUSERBASE", "")
    if __name__ == "usercustomize":
        os.environ["PYTHONPATH"] = ":".join(filter(None, (directory, os.environ.get("PYTHONPATH"))))
    elif directory != os.path.dirname(__file__):
        return
    del os.environ["PYTHONUSERBASE"]
    site: Any = sys.modules["site"]
    entry = site.getusersitepackages()
    site.USER_BASE = os.path.expanduser("~/.local")
    site.USER_SITE = site.USER_BASE + entry[len(directory) :]
    index = sys.path.index(entry) if entry in sys.path else len(sys.path)
    later_entries = sys.path[index + 1 :]
    del sys.path[index:]
    site.addusersitepackages(None)
    sys.path += later_entries


def _import_shadowed_module() -> None:
    """Import the image's own module of this name, and leave `sys.path` as it would be without the hook."""
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, module)


if __name__ == "__main__":
    exec(WRAPPER_SOURCE)
elif __name__ in ("sitecustomize", "usercustomize"):
    try:
        _restore_user_site()
        if sys.hexversion >= 0x03080000:
            _install_hook()
    except Exception:  # for example, an embedded interpreter without sys.argv
        pass
    _import_shadowed_module()
