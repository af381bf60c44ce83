"""Multi-node flags for the launchers in a command, and the checks for launchers that cannot join the job."""

from collections.abc import Iterator, Sequence

from rankwire.inprocess.launcher_model import Launcher, World, normalize_option_name
from rankwire.kube.names import parse_unsigned_int
from rankwire.kube.pod import Container
from rankwire.plugins.config import CommandLine
from rankwire.plugins.launch.commands import ParsedCommand
from rankwire.plugins.launch.invocations import Invocation
from rankwire.refusal import Refusal, format_names, quote

DISABLE_LAUNCHER_HINT = "to keep the command unchanged, set the plugin flag --launcher=none"


def resolve_flag_value(container: Container, injected_value: str, *variables: str) -> str:
    """Return `injected_value`, or a `$(NAME)` reference if `container` overrides one of `variables`."""
    for entry in container.env or ():
        if entry.name in variables and entry.literal != injected_value:
            return f"$({entry.name})"
    return injected_value


def add_multi_node_flags(parsed: ParsedCommand, invocations: Sequence[Invocation], world: World) -> CommandLine:
    """Return the command with the flags for `world` added to `invocations`. Single-node invocations are skipped."""
    return parsed.insert_words(
        (invocation.flags_position, invocation.launcher.build_missing_flags(world, invocation.options))
        for invocation in invocations
        if not find_single_node_flag(invocation)
    )


def find_single_node_flag(invocation: Invocation) -> str:
    """Return the flag that restricts `invocation` to one pod, or "" if there is none."""
    return invocation.launcher.find_single_node_flag(invocation.options)


def validate_multi_node(container: Container, parsed: ParsedCommand, invocations: Sequence[Invocation]) -> None:
    """Refuse the command of `container` if all `invocations` are single-node and no other program can train."""
    if parsed.runs_python_script or parsed.runs_unknown_program or not all(map(find_single_node_flag, invocations)):
        return
    flag = find_single_node_flag(invocations[0])
    raise Refusal(
        f"container {quote(container.name)} passes {flag} to {invocations[0].launcher.name}, "
        f"so the job's pods would not connect to each other; remove {flag} or, {DISABLE_LAUNCHER_HINT}"
    )


def validate_rank_flag(
    container: Container, parsed: ParsedCommand, invocations: Sequence[Invocation], *, rank: int
) -> None:
    """Refuse a literal rank flag that differs from `rank`.

    A script with several `invocations` is accepted, because it may select one of them by rank.
    """
    if len(invocations) != 1 or not invocations[0].options or parsed.runs_unknown_program:
        return
    launcher = invocations[0].launcher
    options = invocations[0].options
    user_rank = parse_unsigned_int(options.get(normalize_option_name(launcher.rank_flag)))
    if user_rank not in (None, rank) and options.get("rdzv_backend", "static") == "static":
        raise Refusal(
            f"container {quote(container.name)} passes a fixed {launcher.rank_flag}={user_rank} to {launcher.name}, "
            f"but each pod needs a different rank; remove {launcher.rank_flag} or, {DISABLE_LAUNCHER_HINT}"
        )


def validate_count_flag(container: Container, parsed: ParsedCommand, invocation: Invocation, *, pod_count: int) -> None:
    """Refuse a literal node count that differs from `pod_count`, unless `invocation` may span other pods."""
    launcher = invocation.launcher
    options = invocation.options
    value = options.get(normalize_option_name(launcher.count_flag), "")
    min_text, _, max_text = value.partition(":")
    min_count = parse_unsigned_int(min_text)
    max_count = parse_unsigned_int(max_text or min_text)
    if not min_count or not max_count or max_count == 1 or min_count <= pod_count <= max_count:
        return
    address_keys = (normalize_option_name(launcher.address_flag), "master_addr", "rdzv_endpoint")
    has_own_address = any(key in options and "MASTER_ADDR" not in options[key] for key in address_keys)
    may_select_pods = len(parsed.invocations) > 1 or (max_count < pod_count and parsed.script_index is not None)
    if not has_own_address and not may_select_pods and not launcher.has_custom_topology(options):
        raise Refusal(
            f"container {quote(container.name)} passes {launcher.count_flag}={value} to {launcher.name}, but the "
            f"job's pod count is {pod_count}; remove {launcher.count_flag} or, {DISABLE_LAUNCHER_HINT}"
        )


def get_launcher_warnings(container: Container, parsed: ParsedCommand, launchers: Sequence[Launcher]) -> Iterator[str]:
    """Yield warnings for the `launchers` that appear in the command of `container` but receive no flags."""
    if unclear_names := [launcher.name for launcher in parsed.mentioned_launchers if launcher in launchers]:
        yield (
            f"container {quote(container.name)} seems to run {format_names(unclear_names)}, but rankwire cannot parse "
            "the invocation to add the multi-node flags, so each pod may run independently; invoke the launcher "
            "directly, or pass the multi-node flags explicitly and set the plugin flag --launcher=none"
        )
    for invocation in parsed.find_invocations(*launchers):
        if flag := find_single_node_flag(invocation):
            yield (
                f"container {quote(container.name)} passes {flag} to {invocation.launcher.name}, "
                f"which then runs independently in each pod; remove {flag} unless that is intended"
            )
