"""Shell syntax in a container's `command` or `args`: parsing a script into simple commands, and quoting words."""

import itertools
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point, Query, QueryCursor

# Parsing blocks other admission reviews.
_MAX_CHARACTERS = 64 * 1024
# tree-sitter is quadratic in the length of a pipeline with a syntax error, and in the width of an error node.
_MAX_PIPES = 512
_MAX_ERROR_CHILDREN = 1024
_MAX_PARSE_COUNT = 8

_CHUNK_BYTES = 256
_MAX_WORD_LENGTH = 512
_BASH = Language(tree_sitter_bash.language())
_COMMAND_QUERY = Query(
    _BASH,
    "(command) @command (comment) @comment (function_definition name: (word) @function) (heredoc_redirect) @heredoc "
    "[(command) (file_redirect) (redirected_statement) (declaration_command) (unset_command)] @line",
)
# tree-sitter takes the text after such an operator as its operand, even across the end of the command.
_TRAILING_OPERATOR_PATTERN = re.compile(r"(?<=[ \t])=[=~](?=[ \t]*(?:[\n;&|#]|\Z))")
_PRINT_COMMAND_PATTERN = re.compile(r"\b(?:echo|printf) [^\n\[(]*")
_QUOTE_REMOVAL_TABLE = str.maketrans("", "", "'\"\\")
_NON_ASCII_PATTERN = re.compile(r"[^\x00-\x7f]")
_UNQUOTED_WORD_PATTERN = re.compile(r"[-\w=:./]*", re.ASCII)
_VARIABLE_REFERENCE_PATTERN = re.compile(r"(?<!\$)\$\((\w+)\)")


class Word(NamedTuple):
    """One word of a command with quotes removed, and its start and end offsets."""

    text: str
    start: int
    end: int


class Script(NamedTuple):
    """A script's commands in source order, including nested commands, the spans of its comments, and its functions."""

    commands: list[list[Word]]
    comments: list[range]
    function_names: frozenset[str] = frozenset()


def parse_script(text: str) -> Script | None:
    """Parse the shell script `text`. Return None if `text` exceeds the size limits or has a syntax error."""
    if len(text) > _MAX_CHARACTERS or text.replace("||", "").count("|") > _MAX_PIPES:
        return None
    # Both substitutions preserve character offsets. The kubelet expands `$$` to `$`.
    source = _NON_ASCII_PATTERN.sub("_", text).replace("$$", "_$")
    captures = _capture_nodes(_mask_operators(source))
    if captures is None:
        return None
    commands = sorted(captures.get("command", ()), key=lambda node: node.start_byte)
    return Script(
        [_extract_words(command, source) for command in commands],
        [range(comment.start_byte, comment.end_byte) for comment in captures.get("comment", ())],
        frozenset(source[name.start_byte : name.end_byte] for name in captures.get("function", ())),
    )


def _mask_operators(source: str) -> str:
    """Return `source` with underscores for each `==` or `=~` that is a plain argument, as in `echo == setup ==`."""
    source = _PRINT_COMMAND_PATTERN.sub(lambda match: match[0].replace(" ==", " __").replace(" =~", " __"), source)
    return _TRAILING_OPERATOR_PATTERN.sub("__", source)


def _capture_nodes(source: str) -> dict[str, list[Node]] | None:
    """Return the captures of `_COMMAND_QUERY` in `source`, or None if it cannot be parsed as a shell would.

    Where tree-sitter's tree differs from the shell's, one byte is replaced and `source` is parsed again.
    """
    buffer = bytearray(source.encode())
    for _ in range(_MAX_PARSE_COUNT):
        root = _parse_syntax_tree(bytes(buffer))
        if root is None or _has_wide_error(root):
            return None
        captures = QueryCursor(_COMMAND_QUERY).captures(root)
        if false_delimiters := list(_find_false_delimiters(captures.get("heredoc", []), buffer)):
            offset = min(false_delimiters)  # the tree after it is unreliable
            buffer[offset] = ord("-" if buffer[offset] == ord("_") else "_")
        elif missed_ends := list(_find_missed_command_ends(captures.get("line", []), buffer)):
            for offset in missed_ends:
                buffer[offset] = ord(";")
        else:
            return None if root.has_error else captures
    return None


def _has_wide_error(root: Node) -> bool:
    pending_nodes = [root]
    while pending_nodes:
        node = pending_nodes.pop()
        if node.is_error and node.child_count > _MAX_ERROR_CHILDREN:
            return True
        if node.has_error:
            pending_nodes += node.children
    return False


def _find_false_delimiters(heredocs: Sequence[Node], source: bytearray) -> Iterator[int]:
    """Yield the offset of each delimiter in `heredocs` that does not fill its line, and so is text to the shell."""
    for heredoc in heredocs:
        children = heredoc.children
        delimiter = children[-1]
        if delimiter.type != "heredoc_end" or delimiter.start_byte == delimiter.end_byte:
            continue
        indentation = source[source.rfind(b"\n", 0, delimiter.start_byte) + 1 : delimiter.start_byte]
        if any(child.type == "<<-" for child in children):
            indentation = indentation.lstrip(b"\t")
        if indentation or source[delimiter.end_byte : delimiter.end_byte + 1].strip(b"\n"):
            yield delimiter.start_byte


def _find_missed_command_ends(nodes: Sequence[Node], source: bytearray) -> Iterator[int]:
    """Yield the offset at which each of `nodes` should have ended, if it continues past an unescaped newline."""
    for node in nodes:
        children = [child for child in node.children if child.type != "comment"]
        for left, right in itertools.pairwise(children):
            if b"\n" in source[left.end_byte : right.start_byte].replace(b"\\\n", b""):
                yield left.end_byte


def _parse_syntax_tree(source: bytes) -> Node | None:
    """Return the root node of `source`, or None when the read limit is reached.

    Error recovery rereads the source repeatedly. The limit counts reads, not time, so all pods get the same result.
    """
    remaining_reads = 64 + 16 * len(source) // _CHUNK_BYTES

    def read_chunk(offset: int, _: Point) -> bytes:
        nonlocal remaining_reads
        remaining_reads -= 1
        return source[offset : offset + _CHUNK_BYTES] if remaining_reads > 0 else b""

    root = Parser(_BASH).parse(read_chunk).root_node
    return root if remaining_reads > 0 else None


def _extract_words(command: Node, source: str) -> list[Word]:
    nodes = command.children_by_field_name("name") + command.children_by_field_name("argument")
    return [
        Word(_extract_text(source, node.start_byte, node.end_byte), node.start_byte, node.end_byte) for node in nodes
    ]


def _extract_text(source: str, start: int, end: int) -> str:
    """Return `source[start:end]` without quotes.

    A word can contain nested commands at any depth, so a long word is truncated and ends in `$`, an unknown value.
    """
    text = source[start:end] if end - start <= _MAX_WORD_LENGTH else f"{source[start : start + 64]}$"
    return text.translate(_QUOTE_REMOVAL_TABLE)


def quote_words(words: Sequence[str]) -> str:
    """Join `words` into shell text, quoting them where necessary."""
    if all(words) and _UNQUOTED_WORD_PATTERN.fullmatch("".join(words)):
        return " ".join(words)
    return " ".join(map(_quote_word, words))


def _quote_word(word: str) -> str:
    """Quote `word`, rewriting `$(NAME)` as a shell variable: a value expanded by the kubelet would run as code."""
    if "$(" not in word:
        return shlex.quote(word)
    parts = enumerate(_VARIABLE_REFERENCE_PATTERN.split(word))
    return "".join(f'"${{{part}}}"' if index % 2 else shlex.quote(part) for index, part in parts if part)
