"""Whether the time to read a command grows faster than the command, for shapes that stress each stage."""

import time
from itertools import count

from benchmarks.bench import print_table
from rankwire.mutation.command_edit import compute_command_edit
from rankwire.plugins.config import CommandLine
from rankwire.plugins.hook import HookInjector
from rankwire.plugins.launch.commands import parse_command

_SIZES = (4_000, 16_000, 64_000, 1_000_000)  # a script is parsed up to 65,536 characters
_serial_numbers = count()


def _build_script(size, unit, closing_unit="", prefix=""):
    repetitions = size // len(unit + closing_unit)
    return "sh", "-c", f"{prefix}{unit * repetitions}torchrun t.py{closing_unit * repetitions}"


def _repeat_words(size, *words):
    return (*words * (size // len(" ".join((*words, "")))), "torchrun", "t.py")


_SHAPES = {
    "Short lines": lambda size: _build_script(size, "a b\n"),
    "Launchers": lambda size: _build_script(size, "deepspeed t.py\n"),
    "One pipeline": lambda size: _build_script(size, f"cat {'f' * 123}|"),
    "An unfinished pipeline": lambda size: ("sh", "-c", "torchrun t.py;" + f"cat {'f' * 123}|" * (size // 128)),
    "Unclosed quotes": lambda size: _build_script(size, '"`'),
    "A chain of ||": lambda size: _build_script(size, "a || "),
    "A chain of &&": lambda size: _build_script(size, "a && "),
    "Nested substitutions": lambda size: _build_script(size, "a $(", ")"),
    "Nested quoted substitutions": lambda size: _build_script(size, 'a "$(', ')"'),
    "Nested conditionals": lambda size: _build_script(size, "if a; then ", "; fi"),
    "Redirections": lambda size: _build_script(size, "a >b 2>c\n"),
    "Heredocs with false delimiters": lambda size: _build_script(size, "cat <<E\n E\nE\n"),
    "Unclosed brackets": lambda size: _build_script(size, "[[ ( ${"),
    "One line of echo": lambda size: _build_script(size, "echo == "),
    "Spaces after an operator": lambda size: _build_script(size, " ", prefix="a =="),
    "Spaces after a launcher": lambda size: _build_script(size, " ", prefix="accelerate"),
    'Separators before "$@"': lambda size: _build_script(size, "\n "),
    "One word": lambda size: ("$" + "PYTHON" * (size // 6) + "!",),
    "One option of python": lambda size: ("python", "-" + "m" * size + "\n"),
    "Options of a launcher": lambda size: ("torchrun", *(f"--o{index:06}" for index in range(size // 10))),
    "Nested wrappers": lambda size: _repeat_words(size, "env", "A=1"),
    "Nested supervisors": lambda size: _repeat_words(size, "python", "/etc/rankwire/restart", "--"),
}


def _measure_reading(words):
    """Return the least CPU time per character to parse, wrap and record the command `words`, in microseconds."""
    hook = HookInjector("pytorch", is_supervised=False)
    seconds = []
    for _ in range(3):
        command = CommandLine(words, (str(next(_serial_numbers)),))  # in no cache
        start_time = time.process_time()
        parse_command(command)
        compute_command_edit(command, hook.wrap_command(command))
        seconds.append(time.process_time() - start_time)
    return 1e6 * min(seconds) / len(" ".join(words))


def measure_parsing(_directory):
    """Print the cost per character of each shape at each size. It is constant if reading is linear."""
    rows = (
        (title, *(f"{_measure_reading(build_words(size)):.2f}" for size in _SIZES))
        for title, build_words in _SHAPES.items()
    )
    header = ("Shape", *(f"{size // 1000:,} KB" for size in _SIZES))
    print_table("CPU to read a command, in µs per character", header, rows)
