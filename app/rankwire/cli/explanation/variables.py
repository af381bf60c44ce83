"""The sections of `explain` on environment variables."""

from collections.abc import Sequence

from rankwire.cli.explanation.values import get_hostname, truncate_value
from rankwire.cli.terminal import print_line, print_section_heading, print_table
from rankwire.kube.pod import EnvVar
from rankwire.mutation.plan import Plan

_MAX_TABLE_WIDTH = 120


def print_variables(plans: Sequence[Plan]) -> None:
    """Print the variables that are equal in all `plans`, and then the variables that differ."""
    environments = [_collect_variables(plan) for plan in plans]
    names = list(dict.fromkeys([*env for env in environments]))
    common_names = [name for name in names if len({env.get(name) for env in environments}) == 1]
    if common_names:
        print_section_heading("The same in every pod")
        for name in common_names:
            print_line(f"  {name}={truncate_value(environments[0][name])}")
    if differing_names := [name for name in names if name not in common_names]:
        print_section_heading("Different in each pod")
        _print_differences([get_hostname(plan) for plan in plans], environments, differing_names)


def _print_differences(hostnames: Sequence[str], environments: Sequence[dict[str, str]], names: Sequence[str]) -> None:
    """Print the variables `names` as a table, or pod by pod if the table would exceed `_MAX_TABLE_WIDTH`."""
    columns = [[env.get(name, "") for env in environments] for name in names]
    table_width = sum(max(map(len, (name, *cells))) for name, cells in zip(names, columns, strict=True))
    if table_width <= _MAX_TABLE_WIDTH:
        print_table(("POD", *names), zip(hostnames, *columns, strict=True))
        return
    for hostname, env in zip(hostnames, environments, strict=True):
        if defined_names := [name for name in names if name in env]:
            print_line(f"  {hostname}")
            for name in defined_names:
                print_line(f"    {name}={truncate_value(env[name])}")


def _collect_variables(plan: Plan) -> dict[str, str]:
    """Collect the variables that rankwire sets. One that differs between containers appears as `NAME[container]`."""
    injected_names = {*container.desired_env for container in plan.containers}
    values_by_name: dict[str, dict[str, str]] = {}
    for container, env in plan.get_environments().items():
        for entry in env:
            if entry.name in injected_names:
                values_by_name.setdefault(entry.name, {})[container] = _format_env_value(entry)
    variables: dict[str, str] = {}
    for name, values in values_by_name.items():
        is_uniform = len(set(values.values())) == 1
        variables |= {name if is_uniform else f"{name}[{container}]": value for container, value in values.items()}
    return variables


def _format_env_value(entry: EnvVar) -> str:
    match entry.value_from:
        case {"fieldRef": {"fieldPath": path}}:
            return f"<{path}>"
    return "<a reference>" if entry.value_from else entry.value or ""
