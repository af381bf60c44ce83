"""A reversible record of a change to a container's command.

The record holds only offsets, because log shippers export pod annotations and a command may contain a credential.
"""

import bisect
import zlib

from msgspec import Struct

from rankwire.plugins.command_cache import cache_short_commands
from rankwire.plugins.config import CommandLine

_SEPARATOR = "\0"  # valid in no argument of a process
_MAX_SLICES = 32


class CommandEdit(Struct, array_like=True, gc=False):
    """The original command, as slices of the joined words of the patched command."""

    patched_word_count: int
    patched_checksum: int
    original_command_length: int  # the number of words in `command`; the remaining words are `args`
    slices: list[tuple[int, int]]  # (start, end)

    def revert(self, words: tuple[str, ...]) -> tuple[tuple[str, ...], CommandLine] | None:
        """Split `words` into a prefix and the original command, or return None unless they end in the patched one."""
        prefix_length = max(len(words) - self.patched_word_count, 0)
        patched_text = _join_words(words[prefix_length:])
        if zlib.crc32(patched_text.encode()) != self.patched_checksum or len(self.slices) > _MAX_SLICES:
            return None
        original_words = tuple("".join(patched_text[start:end] for start, end in self.slices).split(_SEPARATOR)[:-1])
        command_length = self.original_command_length
        return words[:prefix_length], CommandLine(original_words[:command_length], original_words[command_length:])


@cache_short_commands
def compute_command_edit(original: CommandLine, patched: CommandLine) -> CommandEdit | None:
    """Compute the edit from `original` to `patched`. Return None if `patched` does not retain the original text."""
    patched_text = _join_words(patched.words)
    remaining_text = _join_words(original.words)
    slices: list[tuple[int, int]] = []
    while remaining_text:
        length = _find_longest_prefix(remaining_text, patched_text)
        if not length or len(slices) == _MAX_SLICES:
            return None
        start = patched_text.find(remaining_text[:length])
        slices.append((start, start + length))
        remaining_text = remaining_text[length:]
    return CommandEdit(len(patched.words), zlib.crc32(patched_text.encode()), len(original.command), slices)


def _find_longest_prefix(text: str, containing_text: str) -> int:
    """Return the length of the longest prefix of `text` that occurs in `containing_text`."""
    if text in containing_text:
        return len(text)
    return bisect.bisect_left(range(1, len(text)), True, key=lambda length: text[:length] not in containing_text)


def _join_words(words: tuple[str, ...]) -> str:
    return _SEPARATOR.join((*words, ""))
