"""The mpi plugin's edits to a container's command. Each edit is idempotent."""

from collections.abc import Sequence

from rankwire.inprocess.launchers import HOROVODRUN, MPIRUN
from rankwire.plugins import CommandLine, escape_variable_references
from rankwire.plugins.builtin import mpi_scripts as scripts
from rankwire.plugins.builtin.ssh import SshFlags
from rankwire.plugins.launch.commands import Insertion, parse_command
from rankwire.plugins.launch.heuristics import is_non_training_command
from rankwire.plugins.launch.shell import parse_script
from rankwire.plugins.launch.wrappers import find_program

_HOROVOD_HOST_OPTIONS = frozenset({"hosts", "hostfile", "host_discovery_script"})


def build_wait_command(pod_address: str, directory: str, timeout: int) -> tuple[str, ...]:
    """Build the command that waits up to `timeout` seconds for the workers in the host file in `directory`."""
    return "sh", "-c", scripts.WAIT_FOR_WORKERS, "sh", pod_address, directory, str(timeout)


def build_sshd_command(ssh_flags: SshFlags, launcher_address: str | None) -> tuple[str, ...]:
    """Build the prefix that runs sshd instead of a command or, if `launcher_address` is set, alongside it."""
    arguments = (ssh_flags.private_key_path, str(ssh_flags.ssh_port or ""))
    if launcher_address is None:
        return "sh", "-c", scripts.RUN_SSHD, "sh", *arguments
    return "sh", "-c", scripts.RUN_BESIDE_SSHD, "sh", *arguments, launcher_address


def prepend_wait_command(command: CommandLine, wait_command: Sequence[str]) -> CommandLine:
    """Return `command` prefixed with `wait_command`, unless it already waits or uses the image's entrypoint."""
    if not command.command or any(word.startswith(scripts.WAIT_HEADER) for word in command.command):
        return command
    return CommandLine((*map(escape_variable_references, wait_command), *command.command), command.args)


def has_unknown_program(command: CommandLine) -> bool:
    """Return whether `command` runs a program that is not Python, a launcher or a known utility."""
    parsed = parse_command(command)
    if parsed.script_index is None or parsed.runs_python_script:
        return parsed.runs_unknown_program
    script = parse_script(command.words[parsed.script_index])  # `parse_command` skips a script without a launcher
    return script is None or not all(is_non_training_command(words, find_program(words)) for words in script.commands)


def edit_launchers(command: CommandLine, *, is_launcher: bool, sshd_command: Sequence[str]) -> CommandLine:
    """Prefix each MPI launcher in `command` with `sshd_command`. If `is_launcher`, pass horovodrun the host file."""
    parsed = parse_command(command)
    insertions: list[Insertion] = []
    if is_launcher:
        insertions += [
            (invocation.flags_position, [f"--hostfile={scripts.DIRECTORY}/hostfile"])
            for invocation in parsed.find_invocations(HOROVODRUN)
            if _HOROVOD_HOST_OPTIONS.isdisjoint(invocation.options)
        ]
    # A command that starts sshd already distinguishes the workers from the launcher.
    if sshd_command and not parsed.mentions_sshd:
        prefix = [escape_variable_references(word) for word in sshd_command]
        insertions += [(invocation.start, prefix) for invocation in parsed.find_invocations(MPIRUN, HOROVODRUN)]
    return parsed.insert_words(insertions) if insertions else command
