"""Builders for a single Job, and accessors for its admitted pods."""

import re

from tests.support.admission import admit_pod, build_pods, validate_workload
from tests.support.api import get_env
from tests.support.hook import remove_hook_wrapper, unwrap_container
from tests.support.manifests import build_job

# Job spec fields that suppress the warning about the Job's failure policy.
FAILURE_POLICY = {"backoffLimitPerIndex": 3, "maxFailedIndexes": 0}


def build_gpu_resources(count, name="nvidia.com/gpu"):
    return {"resources": {"limits": {name: count}}}


def build_env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


def _build_workload(main=None, size=2, pod=None, **annotations):
    """Build a Job with one container. `main` is a dict of container fields, or the command as a list or a string."""
    if isinstance(main, str):
        main = main.split()
    container_fields = {"command": main} if main and isinstance(main, list) else main or {}
    pod_spec = {"containers": [{"name": "main", **container_fields}], **(pod or {})}
    return build_job("a", size, pod=pod_spec, spec=FAILURE_POLICY, **annotations)


def admit_workload_pod(*arguments, index=1, **options):
    workload = _build_workload(*arguments, **options)
    return admit_pod(list(build_pods(workload))[index], workload)


def get_main_container(*arguments, **options):
    """Return the admitted container without the hook's wrapper, which tests/inprocess covers."""
    return unwrap_container(admit_workload_pod(*arguments, **options)["spec"]["containers"][0])


def get_warnings(*arguments, **options):
    """Return the workload's warnings, except the one for a missing command, which tests/inprocess covers."""
    warnings = validate_workload(_build_workload(*arguments, **options))
    return "\n".join(warning for warning in warnings if "has no command, so the job runs without" not in warning)


def expand_command_words(container):
    """Return the `command` and `args` of `container`, with `$(NAME)` and `$$` expanded as the kubelet does."""
    variables = get_env(container)

    def expand_reference(match):
        return "$" if match[0] == "$$" else variables.get(match[1], match[0])

    words = container.get("command", []) + container.get("args", [])
    return [re.sub(r"\$\$|\$\((\w+)\)", expand_reference, word) for word in words]


def get_command_words(container):
    """Return the expanded command of `container` that the hook's wrapper executes."""
    return remove_hook_wrapper(expand_command_words(container))
