"""Which pods of a Ray job load the hook that delays drivers."""

import pytest

from rankwire.inprocess import HOOK_PATH
from tests.admission.pods import admit_workload_pod
from tests.support.api import get_env

COMMAND = ["sh", "run.sh"]


def admit_container(*arguments, index=0, flags="", size=3):
    pod = admit_workload_pod(*arguments, index=index, size=size, plugins=f"{{ray: [{flags}]}}")
    return pod["spec"]["containers"][0]


@pytest.mark.parametrize(("flags", "node_count"), [("", 3), ("--minNodes=2", 2), ("--minNodes=9", 3)])
def test_head_with_command_waits_for_nodes(flags, node_count):
    container = admit_container(COMMAND, flags=flags)
    assert HOOK_PATH in container["command"]
    assert get_env(container)["RANKWIRE_HOOK_RAY"] == f"pod_count={node_count}"


@pytest.mark.parametrize(
    "options", [{"index": 1}, {"size": 1}, {"flags": "--waitTimeout=0"}, {"flags": "--minNodes=1"}]
)
def test_command_is_unchanged_without_wait(options):
    assert admit_container(COMMAND, **options)["command"] == COMMAND


def test_head_without_command_has_no_hook():
    assert admit_container()["command"][:3] == ["ray", "start", "--head"]
