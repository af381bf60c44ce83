"""Queries on container commands. Programs are detected by `parse_command`, as they are in admission."""

from rankwire.convert.templates import get_containers
from rankwire.inprocess.launcher_model import Launcher
from rankwire.kube.pod import Json
from rankwire.plugins.config import CommandLine
from rankwire.plugins.launch.commands import ParsedCommand, parse_command


def _get_command_line(container: Json) -> CommandLine:
    return CommandLine(tuple(container.get("command", ())), tuple(container.get("args", ())))


def _parse_commands(template: Json) -> list[ParsedCommand]:
    return [parse_command(_get_command_line(container)) for container in get_containers(template)]


def format_command(container: Json) -> str:
    """Join the `command` and `args` of `container` into one string for text searches."""
    return " ".join(_get_command_line(container).words)


def format_commands(template: Json) -> str:
    """Join the commands of the regular containers in `template`, one per line."""
    return "\n".join(map(format_command, get_containers(template)))


def has_sshd(container: Json) -> bool:
    """Return whether the command of `container` appears to start an SSH server."""
    return parse_command(_get_command_line(container)).mentions_sshd


def has_launcher(template: Json, *launchers: Launcher) -> bool:
    """Return whether a regular container in `template` is known to invoke one of `launchers`."""
    return any(parsed.find_invocations(*launchers) for parsed in _parse_commands(template))


def has_possible_launcher(template: Json, *launchers: Launcher) -> bool:
    """Return whether `template` invokes one of `launchers`, or names one in an ambiguous position."""
    ambiguous_launchers = {*parsed.mentioned_launchers for parsed in _parse_commands(template)}
    return has_launcher(template, *launchers) or not ambiguous_launchers.isdisjoint(launchers)
