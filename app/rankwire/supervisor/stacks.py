"""Python call stacks, and what they show about a process. A stack has no source text and no values of variables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterable, Sequence

from .codec import MAX_ITEM_COUNT

# The argument with which the supervisor's entry point prints one `ProcessStack` per line as JSON, and exits.
STACKS_ARGUMENT = "--stacks"
_MAX_PATH_LENGTH = 200
_MAX_FUNCTION_LENGTH = 100
_STANDARD_LIBRARY_PATTERN = re.compile(r"^<(?!string>|stdin>)|/lib(64)?/python3\.\d+t?/(?!(site|dist)-packages/)")
_INSTALLED_PATTERN = re.compile(r"/(site|dist)-packages/|/bin/[^/.]+$|^/etc/rankwire/")
# The innermost frames in which a rank blocks on its peers. DDP waits for its gradients inside the backward pass.
_COMMUNICATION_PATTERN = re.compile(
    r"/torch/(distributed/(?!checkpoint/)|nn/parallel/distributed\.py|autograd/(graph|__init__)\.py)"
)
_SAVE_FUNCTION_PATTERN = re.compile(
    r"(^|_)save(?!_for_|_on_cpu|_state_for)(_|$)|(write|dump|store)_?(checkpoint|ckpt)|^_write_files_from_queue$"
)
_DEBUGGER_PATTERN = re.compile(r"/(pdb|bdb)\.py$|/(debugpy|_pydevd_bundle)/")


@dataclass(frozen=True)
class Frame:
    """One call in a stack. Stacks list the innermost call first."""

    path: str
    line: int
    function: str

    @property
    def is_user_code(self) -> bool:
        """Whether `path` is outside the standard library and the installed packages."""
        return not _STANDARD_LIBRARY_PATTERN.search(self.path) and not _INSTALLED_PATTERN.search(self.path)

    def __str__(self) -> str:
        return f"{self.path}:{self.line} in {self.function}"


@dataclass(frozen=True)
class ProcessStack:
    """The stack of one rank's training thread."""

    rank: int
    pid: int
    frames: tuple[Frame, ...] = ()  # empty if the process does not answer
    # If the thread waits for a batch: the stack of a data-loader worker that is loading one.
    loader_frames: tuple[Frame, ...] = ()
    is_stopped: bool = False  # by a signal such as SIGSTOP


def build_frame(path: str, line: int, function: str) -> Frame:
    """Return a frame whose text is truncated to fit in a message."""
    return Frame(path[-_MAX_PATH_LENGTH:], max(line, 0), function[:_MAX_FUNCTION_LENGTH])


def truncate_stack(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    """Return at most `MAX_ITEM_COUNT` frames. Of a deeper stack, omit the outer frames of libraries first."""
    if len(frames) <= MAX_ITEM_COUNT:
        return tuple(frames)
    inner_count = MAX_ITEM_COUNT // 2
    outer_frames = (frame for frame in frames[inner_count:] if frame.is_user_code or is_saving([frame]))
    return (*frames[:inner_count], *outer_frames)[:MAX_ITEM_COUNT]


def find_location(frames: Sequence[Frame]) -> str:
    """Return the innermost frame of the user's code or, if all code is installed, of a package other than torch."""
    candidates = (
        (frame for frame in frames if frame.is_user_code),
        (frame for frame in frames if "-packages/" in frame.path and "/torch/" not in frame.path),
        frames,
    )
    return next((str(frame) for candidate_frames in candidates for frame in candidate_frames), "")


def is_communicating(frames: Sequence[Frame]) -> bool:
    """Return whether the innermost of `frames` is a call that can block on another rank."""
    return bool(frames and _COMMUNICATION_PATTERN.search(frames[0].path))


def is_saving(frames: Iterable[Frame]) -> bool:
    """Return whether `frames` include a function such as `torch.save`, `save_pretrained` or `_save_checkpoint`."""
    return any(_SAVE_FUNCTION_PATTERN.search(frame.function) for frame in frames)


def is_waiting_for_batch(frames: Iterable[Frame]) -> bool:
    """Return whether `frames` wait for a data-loader worker."""
    return any(frame.function == "_try_get_data" for frame in frames)


def is_loading_batch(frames: Iterable[Frame]) -> bool:
    """Return whether `frames` are inside a dataset or its collate function."""
    return any(frame.path.endswith("/torch/utils/data/_utils/fetch.py") for frame in frames)


def is_in_debugger(frames: Iterable[Frame]) -> bool:
    """Return whether `frames` include pdb or debugpy."""
    return any(_DEBUGGER_PATTERN.search(frame.path) for frame in frames)


def format_stack(stack: ProcessStack) -> list[str]:
    """Return the indented lines of `stack`, with the innermost call last as in a traceback."""
    lines = [f"  {frame}" for frame in reversed(stack.frames)] or ["  (the process does not answer)"]
    if stack.loader_frames:
        lines += ["  in a data-loader worker:", *(f"    {frame}" for frame in reversed(stack.loader_frames))]
    return [*lines, "  (stopped by a signal)"] if stack.is_stopped else lines
