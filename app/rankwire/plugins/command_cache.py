"""Memoization for functions of a command, which the pods of a job share."""

import functools
from collections.abc import Callable, Hashable

from rankwire.plugins.config import CommandLine

# These limits bound the cache's memory. A cache that weighs its entries costs as much per hit as these functions do.
_MAX_ENTRIES = 128
_MAX_WORDS = 64
_MAX_CHARACTERS = 4096


def cache_short_commands[A: Hashable, R](function: Callable[[CommandLine, A], R]) -> Callable[[CommandLine, A], R]:
    """Memoize `function` for the calls whose first argument is a short command."""
    cached_function = functools.lru_cache(_MAX_ENTRIES)(function)

    @functools.wraps(function)
    def call(command: CommandLine, argument: A) -> R:
        words = command.words
        is_short = len(words) <= _MAX_WORDS and sum(map(len, words)) <= _MAX_CHARACTERS
        return cached_function(command, argument) if is_short else function(command, argument)

    return call
