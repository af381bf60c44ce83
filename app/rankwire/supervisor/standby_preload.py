"""A standby's imports. Each runs with the variables that it had in the recorded process, under guards.

An import's effects on the whole process are recorded and undone, so that `standby_reveal` can repeat them when the
script reaches that import. An import with an effect that a fork cannot repeat is an obstacle.
"""

from __future__ import annotations

import contextlib
import ctypes
import marshal
import os
import random
import re
import signal
import socket
import sys
import types
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Callable, NoReturn

from . import standby_imports as imports
from . import standby_protocol as protocol
from .standby_plan import Plan, is_per_process_variable, read_sources
from .standby_throttle import Throttle

if TYPE_CHECKING:
    from .standby_protocol import RecordedImport

# For each module with a global random generator: a function that returns the generator's state.
_RANDOM_STATE_READERS: dict[str, Callable[[Any], object]] = {
    "random": lambda module: module.getstate(),
    "numpy.random": lambda module: [part.tolist() if hasattr(part, "tolist") else part for part in module.get_state()],
    "torch": lambda module: module.default_generator.get_state().tolist(),
}
# Many packages count the devices at import, which initializes the driver. A temporary fork answers for the standby.
_DEVICE_QUERIES = {"torch._C": "_cuda_getDeviceCount", "torch.cuda": "_raw_device_count_nvml"}
_FORK_SAFE_THREAD_NAMES = (b"jemalloc_bg_thd\n",)
# These modules read every variable: tqdm keeps those with its prefix, and platform passes them to the program `file`.
_FILTERING_MODULES = ("tqdm.utils", "platform")
_MISSING = object()


@dataclass
class PreloadedImport:
    """The inputs and the effects of one import."""

    name: str
    path: list[str]
    variables: dict[bytes, bytes]
    read_names: set[bytes] = field(default_factory=set)  # the variables that Python code has read
    libraries: set[str] = field(default_factory=set)  # the installed native libraries that were loaded
    device_queries: dict[Callable[[], int], int] = field(default_factory=dict)
    modules: dict[str, Any] = field(default_factory=dict)
    # The namespace, name and value of each attribute through which an earlier module leads to `modules`.
    links: list[tuple[dict[str, Any], str, object]] = field(default_factory=list)
    assigned_variables: dict[bytes, bytes | None] = field(default_factory=dict)
    added_path: tuple[list[str], list[str]] = ([], [])  # the entries before and after `path`
    signal_handlers: dict[int, Any] = field(default_factory=dict)
    warning_filters: list[Any] = field(default_factory=list)
    output: dict[int, bytes] = field(default_factory=dict)


class Preloader:
    """Runs the imports of `plan`. `abandon` receives the index and the obstacle of an import, and does not return."""

    def __init__(self, plan: Plan, abandon: Callable[[int, str], NoReturn]) -> None:
        self.unseeded_generators: dict[int, random.Random] = {}  # by ID; each is seeded from the operating system
        self._plan = plan
        self._abandon = abandon
        self._source = read_sources(plan)
        self._initial_variables = dict(os.environb)
        self._unsure_names = set(plan.varying_names)
        self._results: list[PreloadedImport] = []
        self._random_states: dict[str, object] = {}
        self._throttle = Throttle()
        self._patches = contextlib.ExitStack()

    def run_imports(self) -> list[PreloadedImport]:
        """Run the imports, and restore the interpreter's settings. The modules remain in `sys.modules`."""
        initial_path = list(sys.path)
        initial_filters = list(warnings.filters)
        initial_handlers = _get_signal_handlers()
        with self._patches:
            self._install_guards()
            for entry in self._plan.imports:
                self._run_import(entry)
        sys.path[:] = initial_path
        set_warning_filters(initial_filters)
        for number in _find_changed_handlers(initial_handlers):
            signal.signal(number, initial_handlers[number] or signal.SIG_DFL)
        return self._results

    def _refuse(self, obstacle: str) -> NoReturn:
        self._abandon(len(self._results) - 1, obstacle)

    def _patch(self, target: object, name: str, value: object) -> None:
        original = vars(target).get(name, _MISSING)
        setattr(target, name, value)
        if original is _MISSING:
            self._patches.callback(delattr, target, name)
        else:
            self._patches.callback(setattr, target, name, original)

    def _install_guards(self) -> None:
        variable_class: Any = type(os.environ)
        get_variable = variable_class.__getitem__
        seed_generator = random.Random.seed
        load_spec = imports.import_system._load_unlocked

        def record_seed(generator: random.Random, a: Any = None, *arguments: Any, **keywords: Any) -> None:
            self.unseeded_generators.pop(id(generator), None)
            if a is None:
                self.unseeded_generators[id(generator)] = generator
            seed_generator(generator, a, *arguments, **keywords)

        def record_variable(variables: Any, name: Any) -> Any:
            reader_names = {frame.f_globals.get("__name__") for frame in (sys._getframe(1), sys._getframe(2))}
            if reader_names.isdisjoint((__name__, *_FILTERING_MODULES)) and isinstance(name, (str, bytes)):
                self._results[-1].read_names.add(os.fsencode(name))
            return get_variable(variables, name)

        @imports.hide_frames
        def load_installed_spec(spec: Any, *arguments: Any) -> Any:
            is_user_file = spec.has_location and imports.classify_path(spec.origin) == imports.USER
            if is_user_file and not spec.name.startswith("_rankwire_"):
                self._refuse(f"it imports {spec.name}, which is not an installed package")
            self._throttle.sleep_if_due()
            module = load_spec(spec, *arguments)
            self._on_module_loaded(spec.name, module)
            return module

        self._patch(random.Random, "seed", record_seed)
        self._patch(variable_class, "__getitem__", record_variable)
        self._patch(imports.import_system, "_load_unlocked", load_installed_spec)
        for method_name in ("connect", "connect_ex", "sendto", "listen"):
            self._patch(socket.socket, method_name, lambda *_: self._refuse("it opens a connection"))
        if len(self._plan.invocation["command"]) != len(protocol.get_shared_words(self._plan.invocation["command"])):
            self._patch(sys, "argv", _GuardedArguments(sys.argv, self._refuse))
        self._on_module_loaded("random", random)

    def _on_module_loaded(self, name: str, module: Any) -> None:
        if name in _RANDOM_STATE_READERS:
            with contextlib.suppress(AttributeError):
                self._random_states[name] = _RANDOM_STATE_READERS[name](module)
        if name == "torch._C" and hasattr(module, "_cuda_init"):
            self._patch(module, "_cuda_init", lambda: self._refuse("it initializes a device (CUDA)"))
        if query := imports.get_namespace(module).get(_DEVICE_QUERIES.get(name, "")):
            self._patch(module, _DEVICE_QUERIES[name], lambda: self._query_devices(query))

    def _query_devices(self, query: Callable[[], int]) -> int:
        results = self._results[-1].device_queries
        if query not in results:
            try:
                results[query] = _call_in_fork(query)
            except EOFError:  # the query has raised, as it does without a driver, and the caller expects that
                return query()
        return results[query]

    def _run_import(self, entry: RecordedImport) -> None:
        self._set_recorded_variables(entry)
        sys.path[:] = entry["path"]
        result = PreloadedImport(entry["name"], entry["path"], dict(os.environb))
        self._results.append(result)
        old_namespaces = {name: imports.get_namespace(module) for name, module in sys.modules.copy().items()}
        old_lazy_names = {name: set(old_namespaces[name]) for name in old_namespaces if _is_lazy(sys.modules[name])}
        old_libraries = _list_mapped_files("r-xp")
        old_handlers = _get_signal_handlers()
        old_filters = list(warnings.filters)
        old_settings = _read_process_settings()
        old_fds = protocol.list_open_fds()
        try:
            __import__(entry["name"])
        except BaseException as error:
            self._refuse(f"it raises {type(error).__name__}")
        result.output = _take_output()
        result.modules = {
            name: module
            for name, module in sys.modules.copy().items()
            if name not in old_namespaces and imports.classify_module(name) != imports.STANDARD
        }
        preloaded_names = {name for earlier in self._results for name in earlier.modules}
        links = {
            (name, key)
            for name, keys in old_lazy_names.items()
            for key in old_namespaces[name].keys() - keys
            if _get_origin(old_namespaces[name][key]) in preloaded_names
        }
        for name, module in result.modules.items():
            parent_name, _, key = name.rpartition(".")
            if old_namespaces.get(parent_name, {}).get(key, _MISSING) is module:
                links.add((parent_name, key))
        result.links = [(old_namespaces[name], key, old_namespaces[name][key]) for name, key in links]
        libraries = _list_mapped_files("r-xp") - old_libraries
        if imports.INSTALLED in map(imports.classify_path, libraries):
            result.libraries = libraries
        result.assigned_variables = imports.diff_variables(result.variables, dict(os.environb))
        result.signal_handlers = _find_changed_handlers(old_handlers)
        result.warning_filters = [item for item in warnings.filters if item not in old_filters]
        positions = [index for index, item in enumerate(sys.path) if item in result.path] or [0]
        result.added_path = (sys.path[: positions[0]], sys.path[positions[-1] + 1 :])
        if [*result.added_path[0], *result.path, *result.added_path[1]] != sys.path:
            self._refuse("it reorders sys.path")
        for setting, value in _read_process_settings().items():
            if value != old_settings[setting]:
                self._refuse(f"it changes {setting}")
        self._check_inputs(result)
        self._check_resources(old_fds)

    def _set_recorded_variables(self, entry: RecordedImport) -> None:
        """Repeat the assignments that preceded `entry`. Only a literal in the user's source is sure to recur."""
        for name in {*self._initial_variables, *os.environb, *entry["variables"]}:
            value = entry["variables"].get(name, self._initial_variables.get(name))
            if value == os.environb.get(name):
                continue
            pattern = rb"\b%b\b['\"\]\s,:=]*['\"]%b['\"]\s*[,)}\n#;]" % (re.escape(name), re.escape(value or b""))
            if value is None or not re.search(pattern, self._source):
                self._unsure_names.add(name)
            assign_variables({name: value})

    def _check_inputs(self, result: PreloadedImport) -> None:
        for name in sorted(self._unsure_names):
            if name in result.read_names:
                self._refuse(f"it reads {os.fsdecode(name)}, which can differ between processes")
            if (result.libraries or result.device_queries) and not is_per_process_variable(name):
                self._refuse(f"its native code may read {os.fsdecode(name)}, which can differ between processes")
        for module_name, state in self._random_states.items():
            if _RANDOM_STATE_READERS[module_name](sys.modules[module_name]) != state:
                self._refuse(f"it uses the global random generator of {module_name}")

    def _check_resources(self, old_fds: dict[int, str]) -> None:
        paths = [path for fd, path in protocol.list_open_fds().items() if fd not in old_fds]
        for path in sorted((*paths, *_list_mapped_files("rw-s")), key=imports.is_device, reverse=True):
            if not imports.is_shareable_file(path):
                self._refuse(
                    f"it initializes a device ({path})" if imports.is_device(path) else f"it keeps {path} open"
                )
        if _has_other_threads():
            _call_in_fork(int)  # OpenBLAS ends its threads before a fork, and starts them again on demand
        if _has_other_threads():
            self._refuse("it starts a thread")
        if has_children():
            self._refuse("it starts a process")


class _GuardedArguments(list):  # type: ignore[type-arg]
    """A `sys.argv` that refuses access to any item but the first, because one of them is the local rank."""

    def __init__(self, arguments: list[str], refuse: Callable[[str], NoReturn]) -> None:
        super().__init__(arguments)
        self._refuse = refuse

    def __iter__(self) -> NoReturn:
        self._refuse("it reads sys.argv, which differs between processes")

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(index) if index == 0 else self.__iter__()


def assign_variables(variables: dict[bytes, bytes | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environb.pop(name, None)
        else:
            os.environb[name] = value


def set_warning_filters(filters: list[Any]) -> None:
    warnings.resetwarnings()  # invalidates the cached decisions
    warnings.filters[:] = filters  # type: ignore[index]


def _is_lazy(module: object) -> bool:
    """Return whether `module` imports its attributes on first use, and may then cache them."""
    return "__getattr__" in imports.get_namespace(module) or "__getattr__" in vars(type(module))


def _get_origin(value: object) -> object:
    """Return the name of the module `value`, or of the module that defines the class or function `value`."""
    namespace = imports.get_namespace(value)
    return value.__module__ if isinstance(value, (type, types.FunctionType)) else namespace.get("__name__")


def _get_signal_handlers() -> dict[int, Any]:
    return {number: signal.getsignal(number) for number in signal.valid_signals()}


def _find_changed_handlers(old_handlers: dict[int, Any]) -> dict[int, Any]:
    return {number: handler for number, handler in _get_signal_handlers().items() if handler != old_handlers[number]}


def _read_process_settings() -> dict[str, object]:
    logging: Any = sys.modules.get("logging")
    multiprocessing: Any = sys.modules.get("multiprocessing.context")
    return {
        "the root logger": (logging.root.level, list(logging.root.handlers)) if logging else (30, []),
        "the start method of multiprocessing": multiprocessing and multiprocessing._default_context._actual_context,
        "the standard streams": (sys.stdin, sys.stdout, sys.stderr),
        "the working directory": os.getcwd(),
        "the CPU affinity": os.sched_getaffinity(0),
        "a timer": signal.getitimer(signal.ITIMER_REAL)[0] > 0,
    }


def _list_mapped_files(permissions: str) -> set[str]:
    lines = (line.split(maxsplit=5) for line in os.fsdecode(protocol.read_file("/proc/self/maps")).splitlines())
    return {fields[5] for fields in lines if fields[1] == permissions and len(fields) > 5}


def _has_other_threads() -> bool:
    thread_ids = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    names = (protocol.read_file(f"/proc/self/task/{thread_id}/comm") for thread_id in thread_ids)
    return any(name and name not in _FORK_SAFE_THREAD_NAMES for name in names)


def fork_process() -> int:
    """Fork without the warning about threads, which the standby has checked."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


def _call_in_fork(function: Callable[[], int]) -> int:
    read_fd, write_fd = os.pipe()
    pid = fork_process()
    if not pid:
        try:
            os.write(write_fd, protocol.encode(function()))
        finally:
            os._exit(0)
    os.close(write_fd)
    with open(read_fd, "rb") as file:
        data = file.read()
    os.waitpid(pid, 0)
    return int(marshal.loads(data))


def _take_output() -> dict[int, bytes]:
    """Return and remove what was written to the descriptors 1 and 2, which are regular files."""
    output = {}
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL(None).fflush(None)
    for fd in (1, 2):
        output[fd] = os.pread(fd, os.fstat(fd).st_size, 0)
        os.ftruncate(fd, 0)
        os.lseek(fd, 0, os.SEEK_SET)
    return output


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
