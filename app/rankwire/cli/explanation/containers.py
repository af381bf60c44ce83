"""The sections of `explain` on containers' commands and mounts."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence

from rankwire.cli.explanation.values import get_hostname, truncate_value
from rankwire.cli.terminal import print_line, print_section_heading
from rankwire.inprocess import HOOK_PATH, WRAPPER_WORD_COUNT
from rankwire.mutation.plan import Plan
from rankwire.plugins.config import CommandLine
from rankwire.refusal import format_names

_INJECTED_SCRIPT_PREFIX = "# rankwire: "


def print_commands(plans: Sequence[Plan]) -> None:
    """Print the commands that rankwire adds or changes."""
    _print_grouped_section("Commands", plans, _format_commands)


def print_mounts(plans: Sequence[Plan]) -> None:
    """Print the mounts that rankwire adds."""
    _print_grouped_section("Mounts", plans, _format_mounts)


def _print_grouped_section(title: str, plans: Sequence[Plan], format_lines: Callable[[Plan], Iterable[str]]) -> None:
    """Print `format_lines` of each plan, grouping the pods whose lines are equal."""
    pods_by_lines: dict[tuple[str, ...], list[str]] = {}
    for plan in plans:
        if lines := tuple(format_lines(plan)):
            pods_by_lines.setdefault(lines, []).append(get_hostname(plan) or plan.position.task.name)
    if pods_by_lines:
        print_section_heading(title)
    for lines, pod_names in pods_by_lines.items():
        print_line(f"  {'every pod' if len(pod_names) == len(plans) else format_names(pod_names)}")
        for text in lines:
            print_line(f"    {text}")


def _format_commands(plan: Plan) -> Iterator[str]:
    original_words = {
        container_plan.container.name: CommandLine.from_container(container_plan.container).words
        for container_plan in plan.containers
    }
    for name, command in plan.get_commands().items():
        original_lines = {*word.splitlines() for word in original_words.get(name, ())}
        words = [_format_command_word(word, original_lines) for word in command.words]
        if HOOK_PATH in command.words[WRAPPER_WORD_COUNT - 1 :]:
            end_index = command.words.index(HOOK_PATH, WRAPPER_WORD_COUNT - 1) + 1
            words[end_index - WRAPPER_WORD_COUNT : end_index] = ["<hook>"]
        yield f"{name}: {' '.join(words)}"


def _format_command_word(word: str, original_lines: set[str]) -> str:
    """Quote `word`. A user's script is reduced to its changed lines, and an injected script to its first line."""
    if "\n" not in word:
        return truncate_value(shlex.quote(word))
    changed_lines = [text.strip() for text in word.splitlines() if text not in original_lines]
    if not changed_lines:
        return "<script>"
    if word.startswith(_INJECTED_SCRIPT_PREFIX):
        return f"<{changed_lines[0].removeprefix('# ')}>"
    return f"<script with: {truncate_value(' ... '.join(changed_lines))}>"


def _format_mounts(plan: Plan) -> Iterator[str]:
    mounts = [*container_plan.mounts for container_plan in plan.containers + plan.shared_memory_containers]
    source_names = {mount.volume: mount.object_name or mount.volume for mount in mounts}
    containers_by_mount: dict[tuple[str, str], list[str]] = {}
    for container, volume_mounts in plan.get_mounts().items():
        for volume_mount in volume_mounts:
            if volume_mount.name in source_names:
                containers_by_mount.setdefault((volume_mount.mount_path, volume_mount.name), []).append(container)
    for (path, volume), containers in containers_by_mount.items():
        yield f"{path} in {format_names(containers)}: {source_names[volume]}"
