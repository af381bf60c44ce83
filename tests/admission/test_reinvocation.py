"""A second review of a pod that another mutating webhook has changed since the first."""

import copy
import shlex

import pytest

from rankwire.plugins.builtin.mpi_scripts import WAIT_HEADER
from tests.support.admission import admit_pod, build_pods
from tests.support.api import get_env
from tests.support.manifests import build_job

GPU_RESOURCES = {"limits": {"nvidia.com/gpu": "4"}}
ACCELERATE_COMMAND = ["accelerate", "launch", "train.py"]


def admit_twice(plugins, container_fields, change_spec):
    """Admit a pod, apply `change_spec` to its spec, and admit it again. Return the specs before and after that."""
    job = build_job(pod={"containers": [{"name": "main", **container_fields}]}, plugins=plugins)
    pod = admit_pod(next(build_pods(job)), job)
    change_spec(pod["spec"])
    return copy.deepcopy(pod["spec"]), admit_pod(pod, job)["spec"]


def admit_once(plugins, container_fields):
    _, spec = admit_twice(plugins, container_fields, lambda _: None)
    return spec["containers"][0]


def prefix_command(spec):
    spec["containers"][0]["command"].insert(0, "/secrets/inject")


def move_command_to_args(spec):
    container = spec["containers"][0]
    container |= {"command": ["/secrets/inject"], "args": container["command"] + container.get("args", [])}


def quote_command_for_shell(spec):
    container = spec["containers"][0]
    container["command"] = ["sh", "-c", f". /secrets/env; exec {shlex.join(container['command'])}"]


def add_gpus(spec):
    spec["containers"][0]["resources"] = GPU_RESOURCES


@pytest.mark.parametrize("change_spec", [prefix_command, move_command_to_args, quote_command_for_shell])
@pytest.mark.parametrize("plugins", ["restart", "pytorch, restart"])
def test_wrapped_supervisor_is_not_wrapped_again(plugins, change_spec):
    changed_spec, final_spec = admit_twice(plugins, {"command": ["torchrun", "train.py"]}, change_spec)
    assert final_spec == changed_spec


def test_container_inserted_at_index_0_does_not_become_main_container():
    inserted_container = {"name": "secrets", "image": "secrets", "command": ["refresh"]}
    changed_spec, final_spec = admit_twice(
        "pytorch, restart",
        {"command": ["torchrun", "train.py"]},
        lambda spec: spec["containers"].insert(0, inserted_container),
    )
    assert final_spec["containers"][0]["command"] == ["refresh"]
    assert final_spec["containers"][1] == changed_spec["containers"][1]


@pytest.mark.parametrize(
    ("plugins", "container_fields"),
    [
        ("pytorch", {"command": ACCELERATE_COMMAND}),
        ("pytorch, restart", {"command": ["bash", "-c"], "args": [shlex.join(ACCELERATE_COMMAND)]}),
        ("pytorch", {"command": ["torchrun", "train.py"], "env": [{"name": "NPROC_PER_NODE", "value": "2"}]}),
        ("pytorch, restart", {"command": ["torchrun", "train.py"], "livenessProbe": {"tcpSocket": {"port": 80}}}),
        ("ray", {}),
    ],
)
def test_gpus_added_later_give_same_container_as_gpus_in_template(plugins, container_fields):
    expected = admit_once(plugins, container_fields | {"resources": GPU_RESOURCES})
    _, spec = admit_twice(plugins, container_fields, add_gpus)
    container = spec["containers"][0]
    assert container["command"] == expected["command"]
    assert container.get("args", []) == expected.get("args", [])
    assert container["env"] == expected["env"]


@pytest.mark.parametrize("change_command", [prefix_command, move_command_to_args])
def test_other_webhooks_changes_survive_when_gpus_are_added(change_command):
    def change_spec(spec):
        change_command(spec)
        add_gpus(spec)
        spec["containers"][0]["env"].insert(0, {"name": "SECRET_PATH", "value": "/secrets"})

    expected = admit_once("pytorch, restart", {"command": ACCELERATE_COMMAND, "resources": GPU_RESOURCES})
    _, spec = admit_twice("pytorch, restart", {"command": ACCELERATE_COMMAND}, change_spec)
    container = spec["containers"][0]
    assert container["command"] + container["args"] == ["/secrets/inject", *expected["command"]]
    assert get_env(container) == get_env(expected) | {"SECRET_PATH": "/secrets"}


def test_annotations_do_not_copy_the_command():
    container = {"name": "main", "command": [*ACCELERATE_COMMAND, "--token=credential"]}
    job = build_job(pod={"containers": [container]}, plugins="pytorch, restart")
    assert "--token=credential" not in str(admit_pod(next(build_pods(job)), job)["metadata"])


@pytest.mark.parametrize("value", ["", "[", '{"container":"main","checksum":0,"env":[],"command":[9,0,-4,[[5,-1]]]}'])
def test_invalid_change_record_leaves_command_unchanged(value):
    job = build_job(pod={"containers": [{"name": "main", "command": ["train"]}]}, plugins="env")
    pod = next(build_pods(job))
    pod["metadata"]["annotations"]["admission.rankwire.io/changes"] = value
    assert admit_pod(pod, job)["spec"]["containers"][0]["command"] == ["train"]


def inject_mesh(spec):
    spec.setdefault("initContainers", []).append({"name": "istio-validation"})
    spec["containers"].append({"name": "istio-proxy"})


@pytest.mark.parametrize("is_mesh_first", [True, False])
def test_mpi_launcher_waits_in_its_command_when_mesh_proxy_starts_after_init_containers(is_mesh_first):
    job = build_job(pod={"containers": [{"name": "main", "command": ["mpirun", "t"]}]}, plugins="mpi")
    pod = next(build_pods(job))
    if not is_mesh_first:
        pod = admit_pod(pod, job)
    inject_mesh(pod["spec"])
    spec = admit_pod(pod, job)["spec"]
    assert [container["name"] for container in spec["initContainers"]] == ["istio-validation"]
    assert spec["containers"][0]["command"][2].startswith(WAIT_HEADER)
    assert "I_MPI_PERHOST" not in get_env(spec["containers"][0])
