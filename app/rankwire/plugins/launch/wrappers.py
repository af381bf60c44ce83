"""Detection of the program that a command runs through wrappers such as `env`, `exec`, `uv run` and `python -m`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rankwire.inprocess import HOOK_PATH, WRAPPER_WORD_COUNT
from rankwire.plugins.launch.shell import Word
from rankwire.supervisor.config import SOURCE_DIRECTORY


class _Wrapper(NamedTuple):
    """A program that executes its remaining arguments. If it has an unlisted option, the command is not parsed."""

    switches: str = ""
    value_options: str = ""
    operand_count: int = 0


_CONDA = _Wrapper("--no-capture-output --live-stream", "-n --name -p --prefix --cwd")
_WRAPPERS = {
    "exec": _Wrapper(value_options="-a"),
    "command": _Wrapper(),
    "env": _Wrapper("-i", "-u --unset -C --chdir"),
    "time": _Wrapper("-p -v", "-o -f"),
    "nohup": _Wrapper(),
    "setsid": _Wrapper("-w --wait"),
    "nice": _Wrapper(value_options="-n"),
    "stdbuf": _Wrapper("-oL -eL -o0 -e0 -i0", "-o -e -i"),
    "timeout": _Wrapper("--foreground --preserve-status -v", "-s --signal -k --kill-after", operand_count=1),
    "taskset": _Wrapper("-c -a", operand_count=1),
    "numactl": _Wrapper("-l --localalloc", "-N -m -C -i --cpunodebind --membind --interleave"),
    "tini": _Wrapper("-s -g -v"),
    "dumb-init": _Wrapper("-c -v --single-child"),
    "uv run": _Wrapper(
        "--no-sync --frozen --locked --active --no-project --no-dev --offline --all-extras -q --quiet",
        "--with --extra --group --project --directory --python -p --env-file --package",
    ),
    "poetry run": _Wrapper(),
    "pipenv run": _Wrapper(),
    "pdm run": _Wrapper(),
    "pixi run": _Wrapper("--frozen --locked", "-e --environment --manifest-path"),
    "conda run": _CONDA,
    "mamba run": _CONDA,
    "micromamba run": _CONDA,
}
_PYTHON_PATTERN = re.compile(r"python[0-9.]*|\$[({]?(?=\w*PYTHON)\w+[)}]?")
_SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh"})
_ASSIGNMENT_PATTERN = re.compile(r"[A-Za-z_]\w*=")


class Program(NamedTuple):
    """The program that a command runs: an executable's base name, or a Python script or module."""

    name: str
    word_index: int
    interpreter_index: int | None = None  # the index of the `python` word, if Python runs the program


def find_program(words: Sequence[Word]) -> Program | None:
    """Return the program that `words` runs, or None if there is none or a wrapper has an unknown option."""
    index: int | None = 0
    while index is not None and index < len(words):
        name = _get_base_name(words[index])
        subcommand = f"{name} {words[index + 1].text}" if index + 1 < len(words) else ""
        if _is_hook_wrapper(words, index):
            index += WRAPPER_WORD_COUNT
        elif wrapper := _WRAPPERS.get(subcommand):
            index = _skip_wrapper_arguments(wrapper, words, index + 2)
        elif wrapper := _WRAPPERS.get(name):
            index = _skip_wrapper_arguments(wrapper, words, index + 1)
        elif not _PYTHON_PATTERN.fullmatch(name):
            return Program(name, index)
        elif (program := _find_python_program(words, index)) and _is_supervisor(words[program.word_index]):
            index = _skip_supervisor_arguments(words, program.word_index)
        else:
            return program
    return None


def find_script_index(words: Sequence[Word], program: Program) -> int | None:
    """Return the index of SCRIPT in `words` if `program` is `sh -c SCRIPT`, and None otherwise."""
    if program.name not in _SHELLS or program.interpreter_index is not None:
        return None
    index = program.word_index + 1
    has_script = False
    while index < len(words):
        text = words[index].text
        if not re.fullmatch(r"[-+]-?[a-zA-Z]*", text):
            return index if has_script else None
        is_short_option = not text.startswith("--")
        has_script |= is_short_option and "c" in text
        index += 2 if is_short_option and text[-1] in "oO" else 1
    return None


def _get_base_name(word: Word) -> str:
    return word.text.rpartition("/")[2]


def _is_hook_wrapper(words: Sequence[Word], index: int) -> bool:
    """Return whether the hook's wrapper starts at `index`, as it does on webhook reinvocation."""
    last_index = index + WRAPPER_WORD_COUNT - 1
    return last_index < len(words) and words[last_index].text == HOOK_PATH


def _is_supervisor(word: Word) -> bool:
    """Return whether `word` is the supervisor's path. On webhook reinvocation the command is already wrapped."""
    return word.text.startswith(SOURCE_DIRECTORY)


def _skip_supervisor_arguments(words: Sequence[Word], start_index: int) -> int | None:
    return next((index + 1 for index in range(start_index, len(words)) if words[index].text == "--"), None)


def _skip_wrapper_arguments(wrapper: _Wrapper, words: Sequence[Word], index: int) -> int | None:
    """Return the index of the wrapped command, scanning from `index`, or None on an unknown option."""
    while index < len(words):
        text = words[index].text
        is_switch = text == "--" or text in wrapper.switches.split()
        if text in wrapper.value_options.split():
            index += 2
        elif is_switch or _ASSIGNMENT_PATTERN.match(text.removeprefix("--").replace("-", "_")):
            index += 1
        else:
            return None if text.startswith("-") else index + wrapper.operand_count
    return None


def _find_python_program(words: Sequence[Word], interpreter_index: int) -> Program | None:
    """Return the script or module that the interpreter at `interpreter_index` runs, or None for `-c` and stdin."""
    index = interpreter_index + 1
    while index < len(words):
        text = words[index].text
        if not text.startswith("-"):
            return Program(_get_base_name(words[index]), index, interpreter_index)
        if re.fullmatch(r"-[A-Za-z]*c|-", text):
            return None
        if module_match := re.fullmatch(r"-[BEIOPSbsuq]*m(.+)", text):
            return Program(module_match[1], index, interpreter_index)
        index += 2 if text in ("-W", "-X") else 1
    return None
