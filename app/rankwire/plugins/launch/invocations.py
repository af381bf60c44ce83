"""Recognition of a launcher and its options in one simple command."""

from collections.abc import Sequence
from typing import NamedTuple

from rankwire.inprocess.launcher_model import Launcher, Options
from rankwire.inprocess.launchers import LAUNCHERS_BY_SPELLING
from rankwire.plugins.launch.shell import Word
from rankwire.plugins.launch.wrappers import Program

_MAX_SPELLING_WORDS = max(len(spelling.split()) for spelling in LAUNCHERS_BY_SPELLING)


class Invocation(NamedTuple):
    """One call of a launcher. Positions are word indexes in a plain command, and character offsets in a script."""

    launcher: Launcher
    options: Options
    start: int  # the position of the launcher, or of the Python interpreter that runs it
    flags_position: int  # the position at which flags are inserted


def parse_invocation(words: Sequence[Word], program: Program) -> Invocation | None:
    """Return the invocation in `words`, or None if `program` is not a launcher. The longest spelling matches."""
    arguments = words[program.word_index + 1 :]
    for count in reversed(range(min(_MAX_SPELLING_WORDS, len(arguments) + 1))):
        launcher = LAUNCHERS_BY_SPELLING.get(" ".join([program.name, *(word.text for word in arguments[:count])]))
        if launcher is None:
            continue
        if launcher.model_comes_first and arguments[count:] and not arguments[count].text.startswith("-"):
            count += 1
        first_index = program.word_index if program.interpreter_index is None else program.interpreter_index
        return Invocation(
            launcher=launcher,
            options=launcher.parse_options(word.text for word in arguments[count:]),
            start=words[first_index].start,
            flags_position=words[program.word_index + count].end,
        )
    return None
