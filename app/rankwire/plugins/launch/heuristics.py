"""Heuristics for the parts of a command that are not a recognized launcher invocation."""

import re
from collections.abc import Sequence
from operator import attrgetter

from rankwire.inprocess.launcher_model import Launcher
from rankwire.inprocess.launchers import LAUNCHERS_BY_SPELLING
from rankwire.plugins.launch.shell import Word
from rankwire.plugins.launch.wrappers import Program

# Programs that never start training, regardless of their arguments.
_NON_TRAINING_PROGRAMS = frozenset(
    {"echo", "printf", "pip", "pip3", "apt", "apt-get", "git", "cd", "set", "mkdir", "ls", "cp", "mv", "rm", "ln"}
    | {"sleep", "grep", "which", "wget", "curl", "tar", "date", "pwd", "ulimit", "nvidia-smi", "true", "exit", "wait"}
)
_NON_TRAINING_SUBCOMMANDS = frozenset({"install", "activate", "download", "login"})
_ENVIRONMENT_FILE_PATTERN = re.compile(r"(activate|bashrc|profile|conda\.sh|env|env\.sh|vars\.sh)$")
# A Python file or module with a matching name is likely to start torchrun internally.
_CUSTOM_LAUNCHER_PATTERN = re.compile(r"launch|elastic_?agent|entry_?point|flyte|torchx|(^|\.)cli\b|\$")
# A launcher's name at a possible command start, followed by an argument. The group `flag` captures a preceding flag.
_MENTION_PATTERN = re.compile(
    r"(?<![\w.-])(?P<flag>--?[\w-]{1,80}[ =])?(?P<name>"
    + "|".join(re.escape(name).replace(r"\ ", r"\s+") for name in sorted(LAUNCHERS_BY_SPELLING, key=len, reverse=True))
    + r")(?=[\s\\]+[-\w$\"'/.])"
)


def is_non_training_command(words: Sequence[Word], program: Program | None) -> bool:
    """Return whether `words`, which runs `program`, is known not to start training."""
    if program is None:
        return not words
    if program.name in ("source", "."):
        return bool(_ENVIRONMENT_FILE_PATTERN.search(words[-1].text))
    subcommands = (word.text for word in words[program.word_index + 1 : program.word_index + 3])
    return program.name in _NON_TRAINING_PROGRAMS or not _NON_TRAINING_SUBCOMMANDS.isdisjoint(subcommands)


def is_plain_python(program: Program) -> bool:
    """Return whether `program` is a Python script or module whose name does not suggest a custom launcher."""
    return program.interpreter_index is not None and not _CUSTOM_LAUNCHER_PATTERN.search(program.name)


def find_mentioned_launchers(text: str, ignored_spans: Sequence[range]) -> tuple[Launcher, ...]:
    """Return the launchers that `text` names outside `ignored_spans`, except as the value of a flag."""
    characters = list(text)
    for span in sorted(ignored_spans, key=attrgetter("start")):
        if characters[span.start : span.start + 1] != ["\0"]:  # a nested span is already masked
            characters[span.start : span.stop] = "\0" * len(span)
    spellings = [
        " ".join(mention["name"].split())
        for mention in _MENTION_PATTERN.finditer("".join(characters))
        if not mention["flag"] or " " in mention["name"] or mention["flag"] in ("-c ", "-m ")
    ]
    return tuple(dict.fromkeys(LAUNCHERS_BY_SPELLING[spelling] for spelling in spellings))
