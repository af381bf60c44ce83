"""The sections of `explain` on host files and on the objects that the controller creates."""

import re
from collections.abc import Sequence

from rankwire.cli.terminal import print_line, print_section_heading, print_table
from rankwire.mutation.plan import Plan
from rankwire.plugins.resources import ConfigMap, NetworkPolicy, Secret, Service
from rankwire.refusal import format_names
from rankwire.status.resources import HeadlessService, JobResource

_MAX_HOSTS = 12
_HOST_FILE_PATTERN = re.compile(r"(hostfile|\.host)\b")


def print_host_files(plans: Sequence[Plan], resources: Sequence[JobResource]) -> None:
    """Print the host files in the pods' annotations and in the job's ConfigMaps."""
    files = {**plan.get_files() for plan in plans}
    for resource in resources:
        if isinstance(resource, ConfigMap):
            files |= {f"{key} of ConfigMap {resource.name}": text for key, text in resource.files.items()}
    host_files = {name: text for name, text in files.items() if _HOST_FILE_PATTERN.search(name)}
    if host_files:
        print_section_heading("Host files")
    for name, text in host_files.items():
        hosts = text.splitlines()
        if len(hosts) > _MAX_HOSTS:
            hosts = [*hosts[:3], f"({len(hosts) - 4:,} more)", hosts[-1]]
        print_line(f"  {name}")
        for host in hosts:
            print_line(f"    {host}")


def print_objects(resources: Sequence[JobResource]) -> None:
    """Print a table of `resources`, if there are any."""
    if resources:
        print_section_heading("Objects")
        print_table(("KIND", "NAME", "FOR"), map(_build_row, resources))


def _build_row(resource: JobResource) -> tuple[str, str, str]:
    match resource:
        case ConfigMap() | Secret():
            return type(resource).__name__, resource.name, format_names(resource.files)
        case HeadlessService():
            return "Service", resource.name, "the pods' addresses"
        case Service():
            return "Service", resource.name, format_names(f"{name}={port}" for name, port in resource.ports.items())
        case NetworkPolicy():
            exception = f"; open to all on {format_names(resource.open_ports)}" if resource.open_ports else ""
            return "NetworkPolicy", resource.name, f"only the job's own pods may connect{exception}"
