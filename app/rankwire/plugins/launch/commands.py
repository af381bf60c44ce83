"""A container's command, parsed into its launcher invocations."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from cachetools import LRUCache, cached

from rankwire.inprocess.launcher_model import Launcher
from rankwire.inprocess.launchers import LAUNCHERS_BY_SPELLING
from rankwire.kube.pod import Container
from rankwire.plugins.config import CommandLine
from rankwire.plugins.launch.heuristics import find_mentioned_launchers, is_non_training_command, is_plain_python
from rankwire.plugins.launch.invocations import Invocation, parse_invocation
from rankwire.plugins.launch.shell import Script, Word, parse_script, quote_words
from rankwire.plugins.launch.wrappers import find_program, find_script_index

# With flags inserted into many more invocations, a script would exceed Linux's limit on one argument.
_MAX_INVOCATIONS = 200
# A script that contains none of these keywords is not parsed.
_LAUNCHER_KEYWORDS = re.compile(
    "|".join({"python", "PYTHON", *(re.split(r"[ .-]", spelling)[0] for spelling in LAUNCHERS_BY_SPELLING)})
)
_SSHD_PATTERN = re.compile(r"sshd\b|service\s+ssh|init\.d/ssh")
# The end of a script that runs its positional parameters as a command, and syntax that could change or read them.
_FORWARDING_PATTERN = re.compile(r'(?:^|[\n;]|&&)[ \t]*(?:exec )?"\$?\$@"\Z')
_PARAMETER_USE_PATTERN = re.compile(
    r"\$\{?[1-9@*#]|\b(?:shift|getopts|for)\b|\bset\b(?! -[a-z]+(?: pipefail)?[\n;])|<<|#"
)

# A position in the units of `Invocation`, and the words to insert there.
type Insertion = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class ParsedCommand:
    """A command, and the programs that static analysis finds in it."""

    command: CommandLine
    invocations: tuple[Invocation, ...] = ()
    # Launchers that the command may run, but in a position where flags cannot be inserted safely.
    mentioned_launchers: tuple[Launcher, ...] = ()
    runs_python_script: bool = False
    # Whether another program may start training, such as a script in the image.
    runs_unknown_program: bool = False
    mentions_sshd: bool = False
    # The index of SCRIPT in `command.words` if the command is `sh -c SCRIPT`.
    script_index: int | None = None

    @property
    def size_bytes(self) -> int:
        """The estimated memory usage, for the size limit of the cache."""
        entry_count = sum(1 + len(invocation.options) for invocation in self.invocations)
        words = self.command.words
        return 1024 + 256 * entry_count + 64 * len(words) + 2 * sum(map(len, words))

    def is_bare(self, launcher: Launcher) -> bool:
        """Return whether the only invocation is `launcher` without options."""
        invocations = self.invocations
        return len(invocations) == 1 and invocations[0].launcher is launcher and not invocations[0].options

    def find_invocations(self, *launchers: Launcher) -> list[Invocation]:
        return [invocation for invocation in self.invocations if invocation.launcher in launchers]

    def insert_words(self, insertions: Iterable[Insertion]) -> CommandLine:
        """Return the command with `insertions` applied. `$(NAME)` in an inserted word expands to that variable."""
        words = list(self.command.words)
        command_length = len(self.command.command)
        for position, new_words in sorted(insertions, reverse=True):
            if not new_words:
                continue
            if self.script_index is None:
                words[position:position] = new_words
                if self.command.command and position <= command_length:
                    command_length += len(new_words)
            else:
                script = words[self.script_index]
                is_prefix = any(invocation.start == position for invocation in self.invocations)
                text = f"{quote_words(new_words)} " if is_prefix else f" {quote_words(new_words)}"
                words[self.script_index] = f"{script[:position]}{text}{script[position:]}"
        return CommandLine(tuple(words[:command_length]), tuple(words[command_length:]))


def parse_command(command: CommandLine | Container) -> ParsedCommand:
    """Parse `command`, or a container's command. The result is cached because the pods of a job share commands."""
    return _parse_command_line(CommandLine.from_container(command) if isinstance(command, Container) else command)


@cached(LRUCache(4 * 1024 * 1024, attrgetter("size_bytes")), key=lambda command: command)
def _parse_command_line(command: CommandLine) -> ParsedCommand:
    argv = [Word(text, index, index + 1) for index, text in enumerate(command.words)]
    script_index = _find_script_index(argv)
    has_setup_script = False
    if script_index is not None and _forwards_arguments(argv[script_index].text):
        has_setup_script = True
        argv = argv[script_index + 2 :]
        script_index = _find_script_index(argv)
        script_index = None if script_index is None else argv[script_index].start
    if script_index is None:
        text = " ".join(command.words)
        script = Script([argv], [])
    else:
        text = command.words[script_index]
        script = (parse_script(text) if _LAUNCHER_KEYWORDS.search(text) else None) or Script([], [])

    invocations: list[Invocation] = []
    ignored_spans = list(script.comments)
    runs_python_script = False
    runs_unknown_program = has_setup_script
    invocation_spans: list[range] = []
    for words in filter(None, script.commands):
        program = find_program(words)
        span = range(len(text)) if script_index is None else range(words[0].start, words[-1].end)
        if name := _find_function_call(words, script):
            ignored_spans.append(range(name.start, name.end))
            runs_unknown_program |= len(words) > 1
        elif program and (invocation := parse_invocation(words, program)):
            if not invocation.launcher.prints_information(invocation.options):
                invocations.append(invocation)
            invocation_spans.append(span)
        elif is_non_training_command(words, program):
            ignored_spans.append(span)
        elif program and is_plain_python(program):
            runs_python_script = True
        else:
            runs_unknown_program = True
    if len(invocations) > _MAX_INVOCATIONS:
        invocations = []
        invocation_spans = []
        runs_unknown_program = True
    script_arguments = () if script_index is None else command.words[script_index + 1 :]
    return ParsedCommand(
        command=command,
        invocations=tuple(invocations),
        mentioned_launchers=find_mentioned_launchers(
            " ; ".join([text, " ".join(script_arguments)]), ignored_spans + invocation_spans
        ),
        runs_python_script=runs_python_script,
        runs_unknown_program=runs_unknown_program,
        mentions_sshd=any(map(_SSHD_PATTERN.search, (text, *command.words))),
        script_index=script_index,
    )


def _find_script_index(argv: Sequence[Word]) -> int | None:
    program = find_program(argv)
    return find_script_index(argv, program) if program else None


def _forwards_arguments(script: str) -> bool:
    """Return whether `script` ends by running its unchanged arguments, and names no launcher itself."""
    match = _FORWARDING_PATTERN.search(script.rstrip())
    if match is None:
        return False
    setup = f"{script[: match.start()]}\n"
    return not _PARAMETER_USE_PATTERN.search(setup) and not find_mentioned_launchers(setup, [])


def _find_function_call(words: Sequence[Word], script: Script) -> Word | None:
    """Return the word that names the function of `script` which `words` calls, or None. A function hides a program."""
    name = next((word for word in words if word.text not in ("time", "-p")), None)
    return name if name and name.text in script.function_names else None
