"""Injection of the in-process hook into a pod's main container.

The hook's source is a `PodFile`, so the pod waits for no other object. Admission cannot see the image's PYTHONPATH,
so a wrapper extends it in the container and then executes the command. A script may replace that variable, so
for a program other than Python the wrapper also sets PYTHONUSERBASE, under which the hook is `usercustomize`.
"""

import functools
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from rankwire.inprocess import HOOK_DIRECTORY, HOOK_PATH, WRAPPER_WORD_COUNT
from rankwire.inprocess.launchers import LAUNCHERS_BY_SPELLING
from rankwire.inprocess.settings import (
    DEFAULT_TERMINATION_LOG,
    TERMINATION_LOG_VARIABLE,
    HookSettings,
    format_settings,
    get_variable_name,
)
from rankwire.kube.pod import Container, Pod
from rankwire.plugins.command_cache import cache_short_commands
from rankwire.plugins.config import CommandLine, ContainerConfig, Mount, PodConfig, PodFile, escape_variable_references
from rankwire.plugins.flags import WorldCheckFlags
from rankwire.plugins.launch.shell import Word
from rankwire.plugins.launch.wrappers import find_program
from rankwire.plugins.plugin import PluginContext, RankedPlugin
from rankwire.refusal import quote
from rankwire.supervisor.config import SOURCE_DIRECTORY
lazy from rankwire.plugins.hook_source import build_hook_source

_SHELL_SCRIPT = (
    f'export PYTHONPATH="{HOOK_DIRECTORY}${{PYTHONPATH:+:$PYTHONPATH}}"; '
    f'[ ! -d {HOOK_DIRECTORY}/lib ] || export PYTHONUSERBASE="${{PYTHONUSERBASE-{HOOK_DIRECTORY}}}"; exec "$@"'
)
# A Python that cannot run the hook needs a copy too, which restores its user site directory.
_PYTHON_VERSIONS = ("2.7", *(f"3.{minor}" for minor in range(6, 18)), *(f"3.{minor}t" for minor in range(13, 18)))
_USER_SITE_PATHS = tuple(f"lib/python{version}/site-packages/usercustomize.py" for version in _PYTHON_VERSIONS)
_SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh"})
# Programs that are Python scripts, which implies an interpreter but no shell.
_PYTHON_PROGRAMS = frozenset(
    {spelling.split()[0] for spelling in LAUNCHERS_BY_SPELLING if not spelling.startswith(("mpi", "orte", "prte"))}
)


class _WrappedCommand(NamedTuple):
    command: CommandLine
    is_python: bool  # whether the wrapped program is a Python process, as opposed to a shell or an unknown program


class HookInjector:
    """Adds the hook of one plugin to the pods of one job."""

    def __init__(self, plugin_name: str, *, is_supervised: bool) -> None:
        self._variable = get_variable_name(plugin_name)
        self._is_supervised = is_supervised

    def configure_container(self, config: ContainerConfig, settings: HookSettings, container: Container) -> None:
        """Add the hook's variables and mount to `config`, which is that of the main `container`."""
        config.env[self._variable] = format_settings(settings)
        if container.termination_message_path not in ("", DEFAULT_TERMINATION_LOG):
            config.env[TERMINATION_LOG_VARIABLE] = escape_variable_references(container.termination_message_path)
        is_python = _wrap_command(CommandLine.from_container(container), self._is_supervised).is_python
        config.mounts += (_build_mount(() if is_python else _USER_SITE_PATHS),)

    def wrap_command(self, command: CommandLine) -> CommandLine:
        """Return `command` with the wrapper that loads the hook. An already wrapped command is unchanged."""
        return _wrap_command(command, self._is_supervised).command


class HookedPlugin[F: WorldCheckFlags](RankedPlugin[F]):
    """A plugin whose only use of the hook is the world check and, under `restart`, the reports of failures."""

    def __init__(self, context: PluginContext) -> None:
        super().__init__(context)
        is_needed = self.roles.pods > 1 and (self.flags.world_check or context.is_supervised)
        self._hook = HookInjector(self.name, is_supervised=context.is_supervised) if is_needed else None

    def add_hook(self, config: PodConfig, pod: Pod) -> PodConfig:
        """Add the hook to `config` if the main container of `pod` has a command, and return `config`."""
        hook = self._hook
        if hook is None or not (main_container := self.find_main_container(pod)) or not main_container.command:
            return config
        settings = HookSettings(self.roles.pods, checks_world=self.flags.world_check)

        def configure_container(container: Container) -> ContainerConfig:
            container_config = ContainerConfig({})
            if container is main_container:
                hook.configure_container(container_config, settings, container)
            return container_config

        config.configure_container = configure_container
        config.edit_command = hook.wrap_command
        return config

    def warnings(self, pod: Pod) -> Iterator[str]:
        yield from super().warnings(pod)
        if self._hook and self.flags.world_check:
            yield from get_missing_command_warnings(self, pod, adds_flags=False)


def get_missing_command_warnings(plugin: RankedPlugin[Any], pod: Pod, *, adds_flags: bool) -> Iterator[str]:
    """Yield a warning if the main container of `pod` has no command, and so cannot load the hook."""
    container = plugin.find_main_container(pod)
    if container is None or container.command:
        return
    features = "the check that its pods train together"
    if adds_flags:
        features += ", and without multi-node flags for a launcher in the image's entrypoint"
    yield (
        f"container {quote(container.name)} has no command, so the job runs without {features}; "
        f"set command to the image's entrypoint, or set the {plugin.name} flag --world-check=false"
    )


@functools.cache
def _build_mount(copies: tuple[str, ...]) -> Mount:
    source = PodFile(PurePosixPath(HOOK_PATH).name, build_hook_source(), copies)
    return Mount(volume="rankwire-hook", object_name="", source=source, path=HOOK_DIRECTORY)


@cache_short_commands
def _wrap_command(command: CommandLine, is_supervised: bool) -> _WrappedCommand:
    words = command.words
    if any(HOOK_PATH in word for word in words):  # another webhook may have quoted the command for a shell
        return _WrappedCommand(command, is_python=False)
    index, wrapper, is_python = _choose_wrapper(words, is_supervised=is_supervised)
    command_length = len(command.command) + (WRAPPER_WORD_COUNT if index < len(command.command) else 0)
    words = (*words[:index], *wrapper, *words[index:])
    return _WrappedCommand(CommandLine(words[:command_length], words[command_length:]), is_python)


def _choose_wrapper(words: Sequence[str], *, is_supervised: bool) -> tuple[int, tuple[str, ...], bool]:
    """Return the index in `words` for the wrapper, the wrapper, and whether the wrapped program is a Python process.

    The wrapper runs on a program that the command needs too. It follows `uv run`, `env` and their like, because they
    may provide that program or set PYTHONPATH.
    """
    program = find_program([Word(text, index, index + 1) for index, text in enumerate(words)])
    if program and program.interpreter_index is not None:
        return program.interpreter_index, _build_python_wrapper(words[program.interpreter_index]), True
    if program and program.name in _SHELLS:
        return program.word_index, _build_shell_wrapper(words[program.word_index]), False
    if program and program.name in _PYTHON_PROGRAMS:
        return program.word_index, _build_python_wrapper(_find_script_interpreter(words[program.word_index])), True
    # A copy of an admitted pod already has the supervisor, which must stay first.
    index = words.index("--") + 1 if SOURCE_DIRECTORY in words and "--" in words[:-1] else 0
    if PurePosixPath(words[index]).name.rstrip("0123456789.") == "python":  # python -c
        return index, _build_python_wrapper(words[index]), True
    is_python = words[index].endswith(".py")
    wrapper = _build_python_wrapper("python3") if is_supervised or is_python else _build_shell_wrapper("/bin/sh")
    return index, wrapper, is_python


def _find_script_interpreter(script: str) -> str:
    """Return the interpreter for `script`. A virtual environment has its own, and may not be in PATH."""
    directory = PurePosixPath(script).parent
    is_environment = directory.name == "bin" and "env" in str(directory)
    return f"{directory}/python3" if is_environment else "python3"


def _build_python_wrapper(interpreter: str) -> tuple[str, ...]:
    # -E and -S isolate the wrapper from the image's variables and packages. Python 2 has no -I.
    return interpreter, "-E", "-S", HOOK_PATH


def _build_shell_wrapper(shell: str) -> tuple[str, ...]:
    return shell, "-c", _SHELL_SCRIPT, HOOK_PATH
